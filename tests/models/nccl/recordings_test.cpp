#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>

#include "cluster.hpp"
#include "models/nccl/schedule.hpp"

namespace fabsim::nccl {
namespace {

using Json = nlohmann::json;

std::filesystem::path folder() { return FABSIM_SOURCE_DIR "/tests/models/nccl/recordings"; }

std::vector<std::string> recordingNames() {
  std::vector<std::string> names;
  for (const auto& file : std::filesystem::directory_iterator(folder())) {
    if (file.path().extension() == ".json") names.push_back(file.path().stem());
  }
  std::sort(names.begin(), names.end());
  return names;
}

// Sockets, which NCCL takes for 10 Gb/s, between hosts of one Hopper GPU.
Scenario scenarioOf(const Json& recording, const Json& operation) {
  const std::map<std::string, Collective> collectives = {{"all_reduce", Collective::AllReduce},
                                                         {"all_gather", Collective::AllGather},
                                                         {"reduce_scatter", Collective::ReduceScatter},
                                                         {"broadcast", Collective::Broadcast},
                                                         {"reduce", Collective::Reduce}};
  Scenario scenario = cluster(recording.at("nodes"), h100(1, 1, 10), recording.at("env"),
                              collectives.at(operation.at("collective")));
  scenario.fabric.type = FabricType::Tcp;
  return scenario;
}

Json toJson(const trace::Connection& send) {
  Json messages = Json::array();
  for (const auto& [size, repeats] : send.messages) messages.push_back({size, repeats});
  return {{"from", send.from}, {"to", send.to}, {"channel", send.channel}, {"messages", messages}};
}

std::int64_t messageCount(const Json& sends) {
  std::int64_t count = 0;
  for (const Json& send : sends) {
    for (const Json& run : send.at("messages")) count += run.at(1).get<std::int64_t>();
  }
  return count;
}

void expectAsRecorded(const Json& recording, const Json& real) {
  SCOPED_TRACE(real.at("collective").dump() + " of " + real.at("bytes").dump());
  const Communicator communicator = communicatorOf(scenarioOf(recording, real));
  const Operation operation(communicator, Bytes(real.at("bytes").get<std::int64_t>()));
  EXPECT_EQ(operation.size().count(), real.at("bytes"));
  EXPECT_EQ(nameOf(operation.algorithm()), real.at("algorithm").get<std::string>());
  EXPECT_EQ(nameOf(operation.protocol()), real.at("protocol").get<std::string>());
  EXPECT_EQ(operation.channelsUsed(), real.at("channels_used"));
  EXPECT_EQ(networkMessageCount(communicator, operation), messageCount(real.at("sends")));

  const std::vector<trace::Connection> sends = networkSends(communicator, operation);
  ASSERT_EQ(sends.size(), real.at("sends").size());
  for (std::size_t i = 0; i < sends.size(); ++i)
    ASSERT_EQ(toJson(sends[i]).dump(), real.at("sends").at(i).dump());
}

class Recording : public testing::TestWithParam<std::string> {};

TEST_P(Recording, MatchesMessageForMessage) {
  const Json recording = Json::parse(std::ifstream(folder() / (GetParam() + ".json")));
  ASSERT_FALSE(recording.at("operations").empty());
  for (const Json& real : recording.at("operations")) expectAsRecorded(recording, real);
}

INSTANTIATE_TEST_SUITE_P(RealNccl, Recording, testing::ValuesIn(recordingNames()), [](const auto& test) {
  std::string name = test.param;
  std::replace(name.begin(), name.end(), '-', '_');
  return name;
});

}  // namespace
}  // namespace fabsim::nccl

#include <gtest/gtest.h>

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>

#include "cluster.hpp"

// searches.json holds what NCCL 2.28.9's own search, wiring and tuner gave on synthetic hosts.
// `rings` and `trees` list, for the first channel of each route, the hops between hosts as
// [from, to, from_nic, to_nic, proxy_gpu]. `choices` lists the powers of two at which allreduce's choice
// changes, as [bytes, choice, estimate in microseconds].
namespace fabsim::nccl {
namespace {

using Json = nlohmann::json;
using Hops = std::vector<std::array<int, 5>>;

Communicator communicatorFor(const Json& row, const std::string& algorithms) {
  Host host = a100(row.at("gpus"), row.at("nics"), row.at("gigabits"));
  host.gpu.compute_capability = row.at("compute_capability");
  host.gpu.nvlinks = row.at("nvlinks");
  host = withGpusPerSwitch(host, row.at("gpus_per_switch"));
  host.gpu_pcie.generation = std::min(host.gpu.compute_capability / 10 - 4, 5);
  host.cpu = row.at("amd") ? CpuVendor::Amd : CpuVendor::Intel;
  for (Nic& nic : host.nics) nic.pcie.generation = row.at("nic_pcie");
  if (row.contains("half_speed_nic")) {
    Nic& slow = host.nics.at(row.at("half_speed_nic"));
    slow.speed = slow.speed / 2;
  }
  Scenario scenario = cluster(row.at("hosts"), host, {{"NCCL_ALGO", algorithms}});
  scenario.fabric.type = row.at("gpudirect") ? FabricType::Roce : FabricType::Tcp;
  jobOf(scenario).gpus = row.at("gpus_used");
  return communicatorOf(scenario);
}

std::vector<Hops> hopsOfEachRoute(const Communicator& communicator) {
  std::vector<Hops> routes(communicator.groups[0].agreement.ring.routes);
  for (const auto& [from, to, channel, network, via, relay] : communicator.connections) {
    if (!network || channel >= std::ssize(routes)) continue;
    routes[channel].push_back({from, to, network->from_nic, network->to_nic, network->proxy_gpu});
  }
  for (Hops& hops : routes) std::sort(hops.begin(), hops.end());
  return routes;
}

void expectChoices(const Communicator& communicator, const Json& changes) {
  std::string expected;
  auto change = changes.begin();
  for (Bytes size(8); size <= mebibytes(16 * 1024); size = size * 2) {
    const Choice choice = communicator.groups[0].tuner.choose(size);
    if (change != changes.end() && change->at(0) == size.count()) {
      expected = change->at(1);
      const double estimate = change->at(2);
      EXPECT_NEAR(choice.estimate_us, estimate, 0.01 + 1e-6 * estimate);
      ++change;
    }
    EXPECT_EQ(labelOf(choice), expected) << size.count() << " bytes";
  }
}

TEST(Search, GivesWhatNcclsOwnGives) {
  const Json rows = Json::parse(std::ifstream(FABSIM_SOURCE_DIR "/tests/models/nccl/searches.json"));
  ASSERT_FALSE(rows.empty());
  for (const Json& row : rows) {
    const Json& hosts = row.at("cluster");
    SCOPED_TRACE(hosts.dump());
    const Communicator both = communicatorFor(hosts, "Tree,Ring");
    EXPECT_EQ(both.groups[0].channels, row.at("channels"));
    expectChoices(both, row.at("choices"));
    EXPECT_EQ(hopsOfEachRoute(communicatorFor(hosts, "Ring")), row.at("rings").get<std::vector<Hops>>());
    EXPECT_EQ(hopsOfEachRoute(communicatorFor(hosts, "Tree")), row.at("trees").get<std::vector<Hops>>());
  }
}

}  // namespace
}  // namespace fabsim::nccl

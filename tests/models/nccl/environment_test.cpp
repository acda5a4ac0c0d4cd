#include "models/nccl/environment.hpp"

#include <gmock/gmock.h>

#include "cluster.hpp"

namespace fabsim::nccl {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Optional;

Environment read(const Env& env, Collective collective = Collective::AllReduce) {
  const Scenario scenario = cluster(2, a100(8, 8, 200), env, collective);
  return readEnvironment(scenario.source, scenario.jobs.front(), scenario.fabric.type);
}

TEST(Environment, ListsIgnoreCase) {
  EXPECT_THAT(read({{"NCCL_ALGO", "ring,TREE"}}).algorithms,
              ElementsAre(NamedAlgorithm::Tree, NamedAlgorithm::Ring));
}

TEST(Environment, ACaretInvertsTheWholeList) {
  EXPECT_THAT(read({{"NCCL_PROTO", "^LL,Simple"}}).protocols, Optional(ElementsAre(Protocol::LL128)));
}

TEST(Environment, AnEntryForTheCollectiveReplacesEarlierOnes) {
  const Env env = {{"NCCL_PROTO", "LL,Simple;allreduce:^LL"}};
  EXPECT_THAT(read(env).protocols, Optional(ElementsAre(Protocol::LL128, Protocol::Simple)));
  EXPECT_THAT(read(env, Collective::Reduce).protocols, Optional(ElementsAre(Protocol::LL, Protocol::Simple)));
}

TEST(Environment, AnEntryForAnotherCollectiveChangesNothing) {
  EXPECT_EQ(read({{"NCCL_PROTO", "broadcast:LL"}}).protocols, std::nullopt);
  EXPECT_EQ(read({{"NCCL_ALGO", "allgather:PAT;"}}).algorithms, read({}).algorithms);
}

TEST(Environment, NumbersMayBeHexadecimal) {
  EXPECT_EQ(read({{"NCCL_BUFFSIZE", "0x800000"}}).simple_buffer, mebibytes(8));
}

TEST(Environment, ChannelLimitsAreClampedWithAFinding) {
  const Scenario many = cluster(2, a100(8, 8, 200), {{"NCCL_MIN_NCHANNELS", "100"}});
  EXPECT_EQ(communicatorOf(many).channels, 64);
  EXPECT_THAT(findingIds(many), ElementsAre("channel-limit"));
  EXPECT_EQ(read({{"NCCL_MAX_NCHANNELS", "0"}}).max_channels, 1);
}

TEST(Environment, LoggingAndTheTrafficClassAreAccepted) {
  const Env env = {{"NCCL_DEBUG", "INFO"}, {"NCCL_DEBUG_SUBSYS", "INIT,NET"}, {"NCCL_IB_TC", "128"}};
  EXPECT_THAT(findingIds(cluster(2, a100(8, 8, 200), env)), IsEmpty());
}

TEST(Environment, BadValuesAreRefusedAtTheirKey) {
  const std::vector<std::array<std::string, 3>> rows = {
      {"NCCL_ALGO", "Rings", "did you mean Ring?"},
      {"NCCL_ALGO", "Ring, Tree", "space"},
      {"NCCL_ALGO", "", "empty"},
      {"NCCL_ALGO", ":", "misread"},
      {"NCCL_ALGO", "allreduce:ring:tree", "misread"},
      {"NCCL_ALGO", "all_reduce:ring", "did you mean AllReduce?"},
      {"NCCL_ALGO", "broadcast:chain", "rejects 'chain'"},
      {"NCCL_ALGO", "allreduce:tree;ring", "only the first entry"},
      {"NCCL_PROTO", "^LL,LL128,Simple", "no protocol"},
      {"NCCL_BUFFSIZE", "8M", "would read '8M' as 8"},
      {"NCCL_BUFFSIZE", "2048", "too small"},
      {"NCCL_BUFFSIZE", "1000001", "multiple of 32"},
      {"NCCL_BUFFSIZE", "4294967296", "between 0 and"},
      {"NCCL_MIN_NCHANNELS", "010", "octal"},
      {"NCCL_MIN_NCHANNELS", "-1", "between 0 and"},
      {"NCCL_MAX_NCHANNELS", "many", "not a number"},
      {"NCCL_CROSS_NIC", "1", "not modelled yet"},
      {"NCCL_BUFSIZE", "1048576", "did you mean NCCL_BUFFSIZE?"},
      {"NCCL_DEBUG_SUBSYSTEM", "NET", "did you mean NCCL_DEBUG_SUBSYS?"},
  };
  for (const auto& [name, value, cause] : rows) {
    EXPECT_THAT(refusalOf(cluster(2, a100(1, 1, 200), {{name, value}})),
                AllOf(HasSubstr("jobs.0.env." + name + ": "), HasSubstr(cause)));
  }
}

TEST(Environment, TheTransportVariablesReachTheCommunicator) {
  const Communicator usual = communicatorOf(cluster(2, a100(8, 8, 200)));
  EXPECT_EQ(usual.transport, (Transport{0, 20, 7}));
  EXPECT_EQ(usual.queue_pairs, 1);
  EXPECT_FALSE(usual.splits_data);

  Scenario scenario = cluster(2, a100(8, 8, 200),
                              {{"NCCL_IB_SL", "15"},
                               {"NCCL_IB_TIMEOUT", "0"},
                               {"NCCL_IB_RETRY_CNT", "3"},
                               {"NCCL_IB_QPS_PER_CONNECTION", "128"},
                               {"NCCL_IB_SPLIT_DATA_ON_QPS", "1"}});
  scenario.fabric.type = FabricType::InfiniBand;
  const Communicator tuned = communicatorOf(scenario);
  EXPECT_EQ(tuned.transport, (Transport{15, 0, 3}));
  EXPECT_EQ(tuned.queue_pairs, 128);
  EXPECT_TRUE(tuned.splits_data);
  EXPECT_THAT(tuned.findings, IsEmpty());
}

TEST(Environment, TransportVariablesOutOfRangeAreRefused) {
  for (const auto& [name, value] : Env{{"NCCL_IB_SL", "16"},
                                       {"NCCL_IB_TIMEOUT", "32"},
                                       {"NCCL_IB_QPS_PER_CONNECTION", "0"},
                                       {"NCCL_IB_SPLIT_DATA_ON_QPS", "2"}}) {
    EXPECT_THAT(refusalOf(cluster(2, a100(8, 8, 200), {{name, value}})), HasSubstr("is not between"));
  }
}

TEST(Environment, TheRetryCountKeepsThreeBits) {
  const Environment environment = read({{"NCCL_IB_RETRY_CNT", "13"}});
  EXPECT_EQ(environment.transport.retry_count, 5);
  EXPECT_EQ(environment.findings.at(0).id, "retry-count-wraps");
}

TEST(Environment, VariablesWithoutEffectAreReported) {
  const Host host = a100(8, 8, 200);
  EXPECT_THAT(findingIds(cluster(2, host, {{"NCCL_IB_SL", "1"}})), ElementsAre("inert"));
  EXPECT_THAT(findingIds(cluster(2, host, {{"NCCL_IB_SPLIT_DATA_ON_QPS", "1"}})), ElementsAre("inert"));
  Scenario scenario = cluster(2, host, {{"NCCL_IB_TC", "128"}});
  jobOf(scenario).traffic_class = 128;
  EXPECT_THAT(findingIds(scenario), IsEmpty());
  scenario.fabric.type = FabricType::InfiniBand;
  EXPECT_THAT(findingIds(scenario), ElementsAre("inert"));
}

TEST(Candidates, ACollectiveWithoutAnAlgorithmIsRefused) {
  for (const Collective collective :
       {Collective::AllGather, Collective::ReduceScatter, Collective::Broadcast, Collective::Reduce}) {
    EXPECT_THAT(refusalOf(cluster(2, a100(8, 8, 200), {{"NCCL_ALGO", "Tree"}}, collective)),
                HasSubstr("no algorithm"));
  }
}

TEST(Candidates, NothingTakesThePlaceOfAnAlgorithmThatIsNotModelled) {
  for (const std::string name : {"NVLS", "NVLSTree", "CollNetDirect", "CollNetChain", "PAT"}) {
    EXPECT_THAT(refusalOf(cluster(2, h100(8, 8, 400), {{"NCCL_ALGO", name}})),
                HasSubstr(name + " is not modelled yet"));
  }
}

TEST(Candidates, NvlsIsReportedWhereNcclCouldChooseIt) {
  const Host host = h100(8, 8, 400);
  EXPECT_THAT(findingIds(cluster(2, host)), ElementsAre("nvls-not-modelled"));
  EXPECT_THAT(findingIds(cluster(1, host, {}, Collective::AllGather)), ElementsAre("nvls-not-modelled"));
  EXPECT_THAT(communicatorOf(cluster(2, host)).findings.at(0).fix, HasSubstr("NCCL_ALGO=Tree,Ring"));

  EXPECT_THAT(findingIds(cluster(2, host, {}, Collective::AllGather)), IsEmpty());
  EXPECT_THAT(findingIds(cluster(2, host, {{"NCCL_ALGO", "Tree,Ring"}})), IsEmpty());
  EXPECT_THAT(findingIds(cluster(2, host, {{"NCCL_PROTO", "LL128"}})), IsEmpty());
  EXPECT_THAT(findingIds(cluster(2, h100(8, 1, 400))), IsEmpty());
  EXPECT_THAT(findingIds(cluster(2, a100(8, 8, 200))), IsEmpty());
}

TEST(Candidates, PatIsReportedWithOneGpuAHost) {
  EXPECT_THAT(findingIds(cluster(4, a100(1, 1, 200), {}, Collective::ReduceScatter)),
              ElementsAre("pat-not-modelled"));
  EXPECT_THAT(findingIds(cluster(4, a100(1, 1, 200))), IsEmpty());
  EXPECT_THAT(findingIds(cluster(4, a100(2, 2, 200), {}, Collective::ReduceScatter)), IsEmpty());
}

}  // namespace
}  // namespace fabsim::nccl

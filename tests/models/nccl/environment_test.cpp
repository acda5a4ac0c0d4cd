#include "models/nccl/environment.hpp"

#include <gmock/gmock.h>

#include "cluster.hpp"

namespace fabsim::nccl {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// For a job that calls AllReduce and Reduce.
Environment read(const Env& env) {
  const Scenario scenario = cluster(2, a100(8, 8, 200), env);
  std::vector<Finding> findings;
  return readEnvironment(scenario.source, scenario.jobs.front(),
                         {{Collective::AllReduce}, {Collective::Reduce}}, scenario.fabric.type, findings);
}

TEST(Environment, ListsIgnoreCase) {
  EXPECT_THAT(read({{"NCCL_ALGO", "ring,TREE"}}).algorithms.of.at(Collective::AllReduce),
              ElementsAre(Algorithm::Tree, Algorithm::Ring));
}

TEST(Environment, ACaretInvertsTheWholeList) {
  EXPECT_THAT(read({{"NCCL_PROTO", "^LL,Simple"}}).protocols.of.at(Collective::AllReduce),
              ElementsAre(Protocol::LL128));
}

TEST(Environment, AnEntryForTheCollectiveReplacesEarlierOnes) {
  const auto lists = read({{"NCCL_PROTO", "LL,Simple;allreduce:^LL"}}).protocols.of;
  EXPECT_THAT(lists.at(Collective::AllReduce), ElementsAre(Protocol::LL128, Protocol::Simple));
  EXPECT_THAT(lists.at(Collective::Reduce), ElementsAre(Protocol::LL, Protocol::Simple));
}

TEST(Environment, AnEntryForAnotherCollectiveChangesNothing) {
  EXPECT_THAT(read({{"NCCL_PROTO", "broadcast:LL"}}).protocols.of, IsEmpty());
  EXPECT_THAT(read({{"NCCL_ALGO", "allgather:PAT;"}}).algorithms.of, IsEmpty());
}

TEST(Environment, NumbersMayBeHexadecimal) {
  EXPECT_EQ(read({{"NCCL_BUFFSIZE", "0x800000"}}).simple_buffer, mebibytes(8));
}

TEST(Environment, ChannelLimitsAreClampedWithAFinding) {
  const Scenario many = cluster(2, a100(8, 8, 200), {{"NCCL_MIN_NCHANNELS", "100"}});
  EXPECT_EQ(groupOf(many).channels, 64);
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
      {"NCCL_MAX_NCHANNELS", "-1", "between 0 and"},
      {"NCCL_MAX_NCHANNELS", "many", "not a number"},
      {"NCCL_CROSS_NIC", "3", "not between 0 and 2"},
      {"NCCL_NET_GDR_LEVEL", "sys", "did you mean SYS?"},
      {"NCCL_IB_HCA", "mlx5_0, mlx5_1", "space"},
      {"NCCL_IB_HCA", "mlx5_0,^mlx5_1", "only at the start"},
      {"NCCL_IB_HCA", "mlx5_0:a", "name:port"},
      {"NCCL_IB_HCA", "$HCAS", "needs a shell"},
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
  EXPECT_EQ(usual.environment.queue_pairs, 1);
  EXPECT_FALSE(usual.environment.splits_data);

  Scenario scenario = cluster(2, a100(8, 8, 200),
                              {{"NCCL_IB_SL", "15"},
                               {"NCCL_IB_TIMEOUT", "0"},
                               {"NCCL_IB_RETRY_CNT", "3"},
                               {"NCCL_IB_QPS_PER_CONNECTION", "128"},
                               {"NCCL_IB_SPLIT_DATA_ON_QPS", "1"}});
  scenario.fabric.type = FabricType::InfiniBand;
  const Communicator tuned = communicatorOf(scenario);
  EXPECT_EQ(tuned.transport, (Transport{15, 0, 3}));
  EXPECT_EQ(tuned.environment.queue_pairs, 128);
  EXPECT_TRUE(tuned.environment.splits_data);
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
  const Env env = {{"NCCL_IB_RETRY_CNT", "13"}};
  EXPECT_EQ(read(env).transport.retry_count, 5);
  EXPECT_THAT(findingIds(cluster(2, a100(1, 1, 200), env)), ElementsAre("retry-count-wraps"));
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

TEST(Candidates, NothingTakesThePlaceOfAnAlgorithmThatCannotRun) {
  for (const auto& [name, cause] : Env{{"NVLS", "Hopper"},
                                       {"NVLSTree", "Hopper"},
                                       {"CollNetDirect", "NCCL_COLLNET_ENABLE"},
                                       {"CollNetChain", "NCCL_COLLNET_ENABLE"},
                                       {"PAT", "does not serve"}}) {
    EXPECT_THAT(refusalOf(cluster(2, a100(8, 8, 200), {{"NCCL_ALGO", name}})),
                AllOf(HasSubstr(name), HasSubstr(cause)));
  }
  EXPECT_THAT(refusalOf(cluster(2, h100(8, 1, 400), {{"NCCL_ALGO", "NVLSTree"}})),
              HasSubstr("NICs of their own"));
}

Scenario inVersion(const std::string& version, const Env& env = {},
                   Collective collective = Collective::AllReduce) {
  Scenario scenario = cluster(2, a100(1, 1, 200), env, collective);
  jobOf(scenario).nccl_version = version;
  return scenario;
}

TEST(Releases, Before224FallBackToRingAndThatIsReported) {
  EXPECT_THAT(findingIds(inVersion("2.23", {{"NCCL_ALGO", "Tree"}}, Collective::AllGather)),
              ElementsAre("algorithm-fallback"));
  EXPECT_THAT(refusalOf(inVersion("2.23", {{"NCCL_ALGO", "allreduce:tree"}})), HasSubstr("came with 2.24"));
}

TEST(Releases, HaveTheirOwnDefaults) {
  const auto defaults = [](const std::string& version) {
    const Environment environment = communicatorOf(inVersion(version)).environment;
    return std::tuple(environment.transport.timeout, environment.transport.gid_index.value_or(-1),
                      environment.splits_data, environment.max_channels);
  };
  EXPECT_EQ(defaults("2.10"), std::tuple(14, 0, true, 32));
  EXPECT_EQ(defaults("2.19.4"), std::tuple(18, 0, true, 32));
  EXPECT_EQ(defaults("2.21"), std::tuple(18, -1, false, 32));
  EXPECT_EQ(defaults("2.30"), std::tuple(20, -1, false, 64));
}

TEST(Releases, OutsideTheKnownOnesGetTheNearestAndANote) {
  for (const std::string version : {"2.8", "2.17", "2.31", "3.0"})
    EXPECT_THAT(findingIds(inVersion(version)), ElementsAre("nearest-version"));
  EXPECT_THAT(findingIds(inVersion("2.30.7")), IsEmpty());
  EXPECT_THAT(findingIds(inVersion("2.21", {{"NCCL_IB_FIFO_TC", "8"}})), ElementsAre("inert"));
}

TEST(Environment, OtherVariablesAreListedAndTheRunGoesOn) {
  const Env env = {{"NCCL_IB_PCI_RELAXED_ORDERING", "1"},
                   {"NCCL_HOME", "$HOME/nccl"},
                   {"NCCL_XQZ_WIDGETS_OF_A_PLUGIN", "1"}};
  EXPECT_THAT(findingIds(inVersion("2.28", env)), ElementsAre("variable-not-modelled", "unknown-variable"));
}

// The values are those of NCCL_PARAM in 2.28.9.
TEST(Environment, ADeclaredDefaultIsAsNoValue) {
  const Env env = {{"NCCL_IB_TC", "-1"},
                   {"NCCL_IB_SL", "-1"},
                   {"NCCL_IB_FIFO_TC", "-1"},
                   {"NCCL_IB_GID_INDEX", "-1"},
                   {"NCCL_BUFFSIZE", "-2"},
                   {"NCCL_LL_BUFFSIZE", "-2"},
                   {"NCCL_LL128_BUFFSIZE", "-2"},
                   {"NCCL_MIN_NCHANNELS", "-2"},
                   {"NCCL_MAX_NCHANNELS", "-2"},
                   {"NCCL_MIN_NRINGS", "-2"},
                   {"NCCL_MAX_NRINGS", "-2"},
                   {"NCCL_NET_GDR_READ", "-2"},
                   {"NCCL_SOCKET_NTHREADS", "-2"},
                   {"NCCL_NSOCKS_PERTHREAD", "-2"},
                   {"NCCL_IB_ADAPTIVE_ROUTING", "-2"},
                   {"NCCL_NVLSTREE_MAX_CHUNKSIZE", "-2"}};
  const Environment environment = read(env);
  EXPECT_EQ(environment.transport, read({}).transport);
  EXPECT_EQ(environment.simple_buffer, mebibytes(4));
  EXPECT_EQ(environment.max_channels, read({}).max_channels);
  EXPECT_THAT(findingIds(inVersion("2.28", env)), IsEmpty());
  EXPECT_THAT(refusalOf(inVersion("2.25", {{"NCCL_IB_TC", "-1"}})), HasSubstr("only from 2.26"));
  EXPECT_THAT(refusalOf(inVersion("2.28", {{"NCCL_BUFFSIZE", "-1"}})), HasSubstr("-1 is not between"));
}

TEST(Environment, TheAddressFamilyAndVersionGoToTheTransport) {
  const Transport transport =
      read({{"NCCL_IB_ADDR_FAMILY", "AF_INET6"}, {"NCCL_IB_ROCE_VERSION_NUM", "1"}}).transport;
  EXPECT_EQ(std::pair(transport.ipv6, transport.roce_version), std::pair(true, 1));
  EXPECT_THAT(refusalOf(inVersion("2.28", {{"NCCL_IB_ADDR_FAMILY", "ipv6"}})), HasSubstr("AF_INET6"));
}

TEST(Environment, AnAddressRangeIsHeldAgainstTheNics) {
  const auto found = [](const std::string& range) {
    Scenario scenario = inVersion("2.28", {{"NCCL_IB_ADDR_RANGE", range}});
    for (Host& host : scenario.hosts) host.nics[0].ip = 0x0A010203;
    return findingIds(scenario);
  };
  EXPECT_THAT(found("10.1.0.0/16"), IsEmpty());
  EXPECT_THAT(found("10.2.0.0/16"), ElementsAre("gid-range"));
  EXPECT_THAT(found("10.1.0.0"), ElementsAre("inert"));
}

TEST(Environment, APathOfOtherSoftwareIsNoMisspelling) {
  EXPECT_THAT(findingIds(inVersion("2.28", {{"NCCL_TESTS_PATH", "/opt"}, {"NCCL_INSTALL_DIR", "/opt"}})),
              IsEmpty());
}

TEST(Environment, OnlyNearMissesAreTakenForMisspellings) {
  for (const auto& [name, id] : Env{{"NCCL_IB_CUDA_SUPPORT", "inert"},
                                    {"NCCL_LL_THRESHOLD", "inert"},
                                    {"NCCL_UCX_DISABLE", "variable-not-modelled"},
                                    {"NCCL_LIB", "unknown-variable"},
                                    {"NCCL_IB_QPS_PER_CONN", "unknown-variable"}})
    EXPECT_THAT(findingIds(inVersion("2.28", {{name, "1"}})), ElementsAre(id)) << name;
  for (const std::string name : {"NCCL_ALGOS", "NCCL_IB_HAC", "NCCL_IB_RETRY_COUNT", "NCCL_MIN_CHANNELS"})
    EXPECT_THAT(refusalOf(inVersion("2.28", {{name, "1"}})), HasSubstr("did you mean")) << name;
}

TEST(Candidates, CollNetNeedsItsPluginATypeThatSwitchesAddAndForBlocksANicAGpu) {
  const auto sharp = [](int nics, Env env, Collective collective = Collective::AllReduce) {
    env["NCCL_COLLNET_ENABLE"] = "1";
    Scenario scenario = cluster(2, h100(4, nics, 400), env, collective);
    scenario.fabric.type = FabricType::InfiniBand;
    return scenario;
  };
  EXPECT_THAT(findingIds(sharp(4, {})), ElementsAre("sharp-assumed"));
  EXPECT_THAT(findingIds(sharp(4, {{"NCCL_NET_PLUGIN", "none"}})), ElementsAre("inert"));
  EXPECT_THAT(findingIds(sharp(4, {{"NCCL_SHARP_DISABLE", "1"}})), ElementsAre("inert"));
  EXPECT_THAT(findingIds(sharp(4, {}, Collective::AllGather)), ElementsAre("collnet-not-modelled"));
  EXPECT_THAT(findingIds(sharp(1, {}, Collective::AllGather)), IsEmpty());
  Scenario small = sharp(4, {{"NCCL_ALGO", "CollNetChain"}});
  jobOf(small).type = DataType::F8e5m2;
  EXPECT_THAT(refusalOf(small), HasSubstr("8-bit floats"));
}

TEST(Environment, VariablesOfNvlsAreInertWithoutIt) {
  for (const auto& [name, value] : Env{{"NCCL_NVLS_NCHANNELS", "8"},
                                       {"NCCL_NVLS_ENABLE", "0"},
                                       {"NCCL_NVLS_CHUNKSIZE", "65536"},
                                       {"NCCL_NVLSTREE_MAX_CHUNKSIZE", "65536"}}) {
    EXPECT_THAT(findingIds(cluster(2, a100(8, 8, 200), {{name, value}})), ElementsAre("inert")) << name;
    EXPECT_THAT(findingIds(cluster(2, h100(8, 8, 400), {{name, value}})), IsEmpty()) << name;
  }
}

TEST(Environment, VariablesOfSendsAndReceivesAreInertElsewhere) {
  const auto found = [](int hosts, const Env& env, Collective collective = Collective::AllToAll) {
    return findingIds(cluster(hosts, a100(8, 8, 200), env, collective));
  };
  for (const auto& [name, value] : Env{{"NCCL_P2P_NET_CHUNKSIZE", "65536"},
                                       {"NCCL_P2P_PXN_LEVEL", "0"},
                                       {"NCCL_NCHANNELS_PER_NET_PEER", "4"}}) {
    EXPECT_THAT(found(2, {{name, value}}, Collective::AllReduce), ElementsAre("inert")) << name;
    EXPECT_THAT(found(1, {{name, value}}), ElementsAre("inert")) << name;
    EXPECT_THAT(found(2, {{name, value}}), testing::Not(testing::Contains("inert"))) << name;
  }
  EXPECT_THAT(found(2, {{"NCCL_P2P_NVL_CHUNKSIZE", "65536"}}), ElementsAre("inert"));
  EXPECT_THAT(found(1, {{"NCCL_P2P_NVL_CHUNKSIZE", "65536"}}), IsEmpty());
  EXPECT_THAT(found(1, {{"NCCL_P2P_PCI_CHUNKSIZE", "65536"}}), ElementsAre("inert"));
}

TEST(Environment, AChannelLimitThatNvlsEscapesIsReported) {
  const auto found = [](const Env& env) { return findingIds(cluster(2, h100(8, 8, 400), env)); };
  EXPECT_THAT(found({{"NCCL_MAX_NCHANNELS", "2"}}), ElementsAre("channel-limit"));
  EXPECT_THAT(found({{"NCCL_MIN_NCHANNELS", "32"}}), ElementsAre("channel-limit"));
  EXPECT_THAT(found({{"NCCL_MAX_NCHANNELS", "2"}, {"NCCL_MAX_CTAS", "2"}}), IsEmpty());
  EXPECT_THAT(found({{"NCCL_MAX_NCHANNELS", "2"}, {"NCCL_ALGO", "Ring"}}), IsEmpty());
}

TEST(Candidates, WithoutP2pTheSocketsOfOneHostCountAsHosts) {
  Env env{{"NCCL_P2P_DISABLE", "1"}, {"NCCL_ALGO", "NVLSTree"}};
  EXPECT_EQ(groupOf(cluster(1, h100(8, 8, 400), env)).agreement.hosts, 2);
  env["NCCL_NET_DISABLE_INTRA"] = "1";
  EXPECT_THAT(refusalOf(cluster(1, h100(8, 8, 400), env)), HasSubstr("needs several hosts"));
}

TEST(Environment, CommonAdviceThatIsInertOrHarmfulIsReported) {
  for (const auto& [name, value] : Env{{"NCCL_SOCKET_NTHREADS", "4"},
                                       {"NCCL_NSOCKS_PERTHREAD", "4"},
                                       {"NCCL_SOCKET_IFNAME", "eth0"},
                                       {"NCCL_MAX_NCHANNELS", "48"},
                                       {"NCCL_MIN_NCHANNELS", "4"},
                                       {"NCCL_NET_GDR_LEVEL", "2"},
                                       {"NCCL_IB_AR_THRESHOLD", "5242880"},
                                       {"NCCL_COLLNET_ENABLE", "1"}}) {
    EXPECT_THAT(findingIds(cluster(2, a100(8, 8, 200), {{name, value}})), ElementsAre("inert")) << name;
  }
  Scenario scenario = inVersion("2.28", {{"NCCL_IB_AR_THRESHOLD", "5242880"}});
  scenario.fabric.type = FabricType::InfiniBand;
  EXPECT_THAT(findingIds(scenario), ElementsAre("adaptive-routing-off"));
}

}  // namespace
}  // namespace fabsim::nccl

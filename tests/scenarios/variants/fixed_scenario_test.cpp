#include "scenarios/variants/fixed_scenario.hpp"

#include "tests/scenarios/support.hpp"

namespace fabsim {
namespace {

FixedScenario fixedSmall(const Strings& settings = {}) { return {kSmallScenario, "small.yaml", settings}; }

TEST(FixedScenario, DefaultsDoNotRepairAChange) {
  const FixedScenario baseline = fixedSmall();
  const Scenario before = baseline.with({}).scenario;
  const Nic& nic = before.hosts[0].nics[0];

  const Scenario longer = baseline.with({"fabric.cable.host=900m"}).scenario;
  EXPECT_EQ(longer.hosts, before.hosts);
  EXPECT_EQ(longer.fabric.switches, before.fabric.switches);

  const Variant moved = baseline.with({"jobs.0.env.NCCL_IB_TC=128"});
  EXPECT_EQ(moved.scenario.hosts[3].nics[7].pfc, nic.pfc);
  EXPECT_EQ(moved.scenario.fabric.switches.pfc.priorities, before.fabric.switches.pfc.priorities);
  EXPECT_EQ(moved.kept.at("hosts.nic.pfc"), "[0]");

  EXPECT_FALSE(baseline.with({"fabric.routing=spray"}).scenario.hosts[0].nics[0].accepts_reordering);
  EXPECT_EQ(baseline.with({"hosts.gpus=4"}).scenario.hosts[0].nics.size(), 8);
  EXPECT_EQ(baseline.with({"hosts.overrides=[{hosts: 3, speed: 800G}]"}).scenario.hosts[3].nics[0].buffers,
            nic.buffers);
}

TEST(FixedScenario, ASlowerLinkDoesNotChangeHowTheFabricRoutes) {
  const FixedScenario baseline = fixedSmall({"fabric.type=infiniband", "fabric.speed=NDR"});
  EXPECT_EQ(baseline.with({"fabric.speed=EDR"}).scenario.fabric.routing,
            baseline.with({}).scenario.fabric.routing);
}

TEST(FixedScenario, NullAsksForTheDefaultWhetherOrNotTheKeyIsGiven) {
  const FixedScenario baseline = fixedSmall();
  for (const char* change :
       {"jobs.0.env.NCCL_ALGO=null", "hosts.nic.mtu=null", "faults=null", "faults.0=null",
        "hosts.nic.bond.policy=null", "fabric.switch.pfc.watchdog.detect= Null"})
    EXPECT_EQ(baseline.with({change}).values, baseline.with({}).values) << change;
  EXPECT_THROW(baseline.with({"hosts.nic.mut=null"}), InputError);
  EXPECT_EQ(baseline.with({"hosts.gpus=4"}).new_defaults.at("hosts.nics"), "4");
  EXPECT_EQ(baseline.with({"hosts.gpus=4", "hosts.nics=null"}).scenario.hosts[0].nics.size(), 4);
}

TEST(FixedScenario, OnlyADefaultTopologyFollowsTheHostCount) {
  // 256 NICs do not fit the one switch that 32 do.
  EXPECT_EQ(fixedSmall().with({"hosts.count=32"}).values.at("fabric.topology.leaves"), "8");
  const FixedScenario given = fixedSmall({"fabric.topology={leaves: 2, spines: 4, wiring: block}"});
  EXPECT_EQ(given.with({"hosts.count=8"}).values.at("fabric.topology.leaves"), "2");
}

TEST(FixedScenario, UplinksThatNobodyGaveFollowTheSpines) {
  const Strings leaves{"fabric.topology={leaves: 2, wiring: block}"};
  for (const std::string spines : {"1", "4", "16"}) {
    const Strings change{"fabric.topology.spines=" + spines};
    EXPECT_EQ(fixedSmall(leaves).with(change).scenario.fabric.topology,
              fixedSmall(joined(leaves, change)).with({}).scenario.fabric.topology);
  }
  const FixedScenario given = fixedSmall(joined(leaves, {"fabric.topology.uplinks=2"}));
  EXPECT_EQ(given.with({"fabric.topology.spines=4"}).values.at("fabric.topology.uplinks"), "2");
  // Spines that are only held still keep their links: 16 NICs a leaf have 16 uplinks to one spine.
  EXPECT_EQ(fixedSmall(leaves).with({"fabric.topology.leaves=4"}).values.at("fabric.topology.uplinks"), "16");
}

TEST(FixedScenario, ChangesAreNamedByKey) {
  const FixedScenario baseline = fixedSmall();
  KeyValues expected = baseline.with({}).values;
  expected["hosts.nic.mtu"] = "1500";
  EXPECT_EQ(baseline.with({"hosts.nic.mtu=1500"}).values, expected);
  EXPECT_THROW(baseline.with({"hosts.nic.mut=1500"}), InputError);
}

TEST(FixedScenario, ItsFileLoadsToTheSameCluster) {
  for (const Strings& base : {Strings{},
                              {"defaults=factory"},
                              {"hosts.overrides=[{hosts: 1, nic: {mtu: 1500}}]"},
                              {"hosts.nics=[{name: a}, {name: b, speed: 100G}]", "hosts.gpus=2"}}) {
    const FixedScenario baseline = fixedSmall(base);
    for (const char* change : {"seed=7", "fabric.cable.host=900m", "jobs.0.env.NCCL_IB_TC=128",
                               "fabric.routing=spray", "jobs.0.env.NCCL_DEBUG_FILE='a: b # c'"}) {
      const std::string file = baseline.fileWith({change});
      EXPECT_TRUE(sameCluster(parseScenario(file), baseline.with({change}).scenario)) << file;
    }
  }
}

TEST(FixedScenario, TwoFilesWhoseDefaultsDifferGetAFinding) {
  EXPECT_EQ(fixedSmall().defaultsUnlike(fixedSmall({"jobs.0.env.NCCL_ALGO=Tree"})), std::nullopt);
  const auto finding = fixedSmall().defaultsUnlike(fixedSmall({"jobs.0.env.NCCL_IB_TC=128"}));
  EXPECT_TRUE(contains(finding.value().message, "hosts.nic.pfc: [0] -> [4]"));
}

}  // namespace
}  // namespace fabsim

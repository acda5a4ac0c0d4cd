#include <unistd.h>

#include <array>

#include "scenarios/export/export.hpp"
#include "tests/scenarios/support.hpp"

namespace fabsim {
namespace {

std::string followedIn(const Scenario& scenario) {
  for (const Finding& finding : scenario.findings) {
    if (finding.id == "defaults-followed") return finding.message;
  }
  return "";
}

std::string followed(const Strings& settings) { return followedIn(smallWith(settings)); }

TEST(DefaultsFollowed, NamesWhatAnOperatorWouldHaveToChange) {
  EXPECT_TRUE(contains(followed({"fabric.cable.host=900m"}), "hosts.nic.cable_len: 7 -> 900"));
  EXPECT_TRUE(contains(followed({"fabric.cable.host=900m"}), "fabric.switch.pfc.headroom: "));
  EXPECT_TRUE(contains(followed({"jobs.0.env.NCCL_IB_TC=128"}), "hosts.nic.pfc: [0] -> [4]"));
  EXPECT_TRUE(contains(followed({"jobs.0.env.NCCL_IB_TC=128"}), "pfc.priorities: [0] -> [4]"));
  EXPECT_TRUE(contains(followed({"fabric.routing=spray"}), "reordering: false -> true"));
  EXPECT_TRUE(contains(followed({"hosts.count=32"}), "fabric.topology.leaves: 1 -> 8"));
  EXPECT_TRUE(
      contains(followed({"hosts.overrides=[{hosts: 3, speed: 800G}]"}), "buffer_size: firmware -> ["));
  EXPECT_TRUE(contains(followed({"fabric.cable.host=900m", "fabric.routing=spray"}), "; and 1 more."));
}

TEST(DefaultsFollowed, IsSilentAboutTheRest) {
  for (const char* setting : {"hosts.gpu=A100", "hosts.count=8", "fabric.type=infiniband", "defaults=factory",
                              "hosts.nic.pfc=[4]", "jobs=[{flows: [{from: 0, to: 1, size: 1}]}]"}) {
    EXPECT_EQ(followed({setting}), "") << setting;
  }
  const std::string incomplete = "hosts: {count: 2}\njobs: [{collective: all_reduce, sizes: 0.5}]";
  EXPECT_EQ(followedIn(parseScenario(incomplete, {"jobs.0.sizes=1M", "fabric.speed=800G"})), "");
}

TEST(DefaultsFollowed, AResolvedScenarioStaysAsItIsAndMayComeFromAPipe) {
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe(ends.data()), 0);
  ASSERT_EQ(write(ends[1], kSmallScenario.data(), kSmallScenario.size()), std::ssize(kSmallScenario));
  close(ends[1]);
  const ResolvedScenario base =
      resolveScenario("/dev/fd/" + std::to_string(ends[0]), {"fabric.routing=spray"});
  close(ends[0]);
  EXPECT_NE(followedIn(base.scenario), "");
  for (const std::string& text : {base.yaml, base.json}) {
    const Scenario changed = parseScenario(text, {"fabric.cable.host=900m"});
    EXPECT_EQ(followedIn(changed), "");
    EXPECT_EQ(changed.hosts[0].nics[0].buffers, std::nullopt);
  }
}

}  // namespace
}  // namespace fabsim

#include <gmock/gmock.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "analysis/explain/exposure.hpp"
#include "analysis/whatif/compare.hpp"
#include "models/evaluate/luck.hpp"
#include "scenarios/load.hpp"
#include "tests/support/shell.hpp"
#include "tests/support/simulate.hpp"

namespace fabsim {
namespace {

class PredictedRange : public ::testing::Test {
 protected:
  static constexpr const char* kPair =
      "{hosts: {count: 2, gpus: 1, gpu: A100}, fabric: {speed: 25G}, jobs: [{collective: all_reduce, sizes: "
      "[4M], "
      "iterations: 1, env: {NCCL_ALGO: Ring, NCCL_PROTO: Simple}}]}";
  static constexpr const char* kStep =
      "{hosts: {count: 2, gpus: 1}, fabric: {speed: 400G}, jobs: [{training: {batch: {global: 8}, sequence: "
      "512, "
      "model: {num_hidden_layers: 2, hidden_size: 256, intermediate_size: 512, num_attention_heads: 8, "
      "vocab_size: 256}}}]}";
  // Two flows between two leaves, which meet on every other seed.
  static constexpr const char* kTwoFlows =
      "{hosts: {count: 4, gpus: 1, nic: {congestion_control: none}}, fabric: {speed: 100G, topology: "
      "{leaves: 2, spines: 2}}, "
      "jobs: [{flows: [{from: 0-1, shift: 2, size: 2MiB}]}]}";

  nlohmann::json runOf(const char* yaml, const std::string& flags = "") const {
    shell_.write("s.yaml", yaml);
    const testing::Outcome outcome = shell_.run("fabsim run s.yaml --json - " + flags);
    EXPECT_EQ(outcome.exit_code, 0) << outcome.err;
    return nlohmann::json::parse(outcome.out);
  }

  static double highOverTime(const nlohmann::json& timed) {
    return timed["interval_us"][1].get<double>() / timed["time_us"].get<double>();
  }
  double widthOfPair(const std::string& flags) const {
    return highOverTime(runOf(kPair, flags)["jobs"][0]["points"][0]);
  }

  static whatif::Row changeOf(const Settings& changes, const Settings& base = {}) {
    const FixedScenario baseline(kPair, "test.yaml", base);
    return whatif::compare({&baseline, {}}, {&baseline, changes}, 2, {}).rows.at(0);
  }

  testing::Shell shell_;
};

TEST_F(PredictedRange, OfOneProcessAllowsForStallsButNotForHalfTheSpeed) {
  const auto width = [&](const std::string& size, int gpus_per_process) {
    return widthOfPair("--set hosts.gpus=2 --set jobs.0.sizes=[" + size +
                       "] --set jobs.0.gpus_per_process=" + std::to_string(gpus_per_process));
  };
  EXPECT_GT(width("256K", 2), 1.3 * width("256K", 1));
  // This takes 16 ms on the wire, beside which a stall of a millisecond is little.
  EXPECT_LT(width("64M", 2), 1.1 * width("64M", 1));
}

TEST_F(PredictedRange, HoldsTheTimeAndNeverBeatsTheWire) {
  const nlohmann::json point = runOf(kPair)["jobs"][0]["points"][0];
  // Each of two ranks sends the whole size.
  EXPECT_GE(point["interval_us"][0], 0.999 * 4 * testing::kMebibyte * 8 / 25e3);
  EXPECT_LT(point["interval_us"][0], point["time_us"]);
  EXPECT_GT(point["interval_us"][1], point["time_us"]);
  EXPECT_THAT(shell_.run("fabsim run s.yaml").out,
              ::testing::ContainsRegex("GB/s, likely [0-9.]+ to [0-9.]+.*Eight of ten"));
  EXPECT_THAT(shell_.run("fabsim run s.yaml --plain").out, ::testing::Not(::testing::HasSubstr("low(us)")));
}

TEST_F(PredictedRange, IsWiderBeyondTheEvidenceAndSaysSo) {
  const double measured = widthOfPair("");
  for (const char* setting :
       {"'hosts.gpu={model: X1, like: A100}'", "hosts.nic.transport=ultra-ethernet", "fabric.type=tcp"}) {
    const nlohmann::json run = runOf(kPair, std::string("--set ") + setting);
    EXPECT_GT(highOverTime(run["jobs"][0]["points"][0]), measured) << setting;
    EXPECT_EQ(run["explanation"]["range"]["covered"], false) << setting;
  }
  EXPECT_THAT(shell_.run("fabsim run s.yaml --set fabric.type=tcp").out,
              ::testing::HasSubstr("No measurement covers"));
}

TEST_F(PredictedRange, IsNarrowerOnlyForWhatAProfileExercised) {
  const std::string measured = "\n# Measured: NCCL between hosts, 8 to 4194304 bytes\n";
  shell_.write("host.yaml", "{version: 1, hosts: {gpu: {simple: {step: 1us}}}}" + measured);
  const std::string both = "{version: 1, hosts: {gpu: {simple: {step: 1us}}, proxy: {post: 0.3us}}}";
  shell_.write("both.yaml", both + measured);
  shell_.write("unknown.yaml", both);
  shell_.write("small.yaml", both +
                                 "\n# Measured: NCCL between hosts, 8 to 1048576 bytes\r\n# Measured: NCCL "
                                 "within a host, 8 to 8388608 bytes\n");
  for (const std::string profile :
       {"host.yaml", "host.yaml --set hosts.proxy.post=0.3us", "unknown.yaml", "small.yaml"})
    EXPECT_NEAR(widthOfPair("--set profile=" + profile), widthOfPair(""), 1e-3) << profile;
  EXPECT_LT(widthOfPair("--set profile=both.yaml"), widthOfPair(""));
  EXPECT_EQ(
      runOf(kPair,
            "--set profile=both.yaml --set jobs.0.env.NCCL_PROTO=LL")["explanation"]["range"]["calibrated"],
      false);

  shell_.write("speed.yaml", "{version: 1, hosts: {gpu: {speed: 1}}}");
  const double calibrated = highOverTime(runOf(kStep, "--set profile=speed.yaml")["jobs"][0]["step"]);
  EXPECT_GT(calibrated, 1);
  EXPECT_LT(calibrated, highOverTime(runOf(kStep)["jobs"][0]["step"]));
}

TEST_F(PredictedRange, CoversWhatOtherSeedsGive) {
  const double alone = testing::wireMicroseconds(2 * testing::kMebibyte, 100);
  for (const char* seed : {"1", "2", "3", "4"}) {
    const nlohmann::json flow = runOf(kTwoFlows, std::string("--set seed=") + seed)["jobs"][0]["flows"][0];
    EXPECT_LT(flow["interval_us"][0], 1.15 * alone) << seed;
    EXPECT_GT(flow["interval_us"][1], 1.95 * alone) << seed;
  }
  EXPECT_EQ(runOf(kTwoFlows, "--threads 1")["jobs"], runOf(kTwoFlows, "--threads 3")["jobs"]);
}

TEST_F(PredictedRange, LuckIsThatOfHashesAndNoneWherePacketsAreSpread) {
  const auto width = [](const char* yaml, const Settings& settings) {
    const Scenario scenario = parseScenario(yaml, settings);
    const Luck luck = luckOf(Cluster(scenario), testing::simulate(scenario)).at(0);
    return luck.high / luck.low;
  };
  EXPECT_EQ(width(kTwoFlows, {"fabric.routing=spray", "hosts.nic.reordering=true"}), 1);
  EXPECT_EQ(width(kPair, {}), 1);
  // In each of these, two queue pairs share a link or do not.
  for (const Settings& settings : std::vector<Settings>{
           {"fabric.hash.fields=ip"},
           {"hosts.nic.ports=2", "hosts.nic.bond.policy=layer3+4", "fabric.topology={leaves: 1, spines: 0}",
            "jobs.0.flows=[{from: 0, to: 1, size: 4MiB, qps: 2}]"},
           {"jobs=[{collective: sendrecv, hosts: [0, 2, 1, 3], sizes: [8M], iterations: 1, env: "
            "{NCCL_MAX_NCHANNELS: 1}}]"}})
    EXPECT_NEAR(width(kTwoFlows, settings), 2, 0.4) << settings.back();
}

TEST_F(PredictedRange, TheMtusGainIsAFindingAndASmallOneFromAnotherAlgorithmIsNot) {
  const whatif::Row mtu = changeOf({"hosts.nic.mtu=1500"});
  const calibration::Range likely = mtu.ratio.value().likely.value();
  EXPECT_EQ(mtu.verdict, whatif::Verdict::Slower);
  EXPECT_THAT((4096.0 / 4178) / (1024.0 / 1106),
              ::testing::AllOf(::testing::Gt(likely[0]), ::testing::Lt(likely[1])));
  EXPECT_LT(mtu.after.interval_us[0], mtu.before.interval_us[1]);

  // Two ranks send the same bytes either way.
  const whatif::Row tree = changeOf({"jobs.0.env.NCCL_ALGO=Tree"}, {"jobs.0.sizes=32M"});
  EXPECT_EQ(tree.verdict, whatif::Verdict::Unclear);
  EXPECT_THAT(tree.reason, ::testing::HasSubstr("model's error"));
}

TEST_F(PredictedRange, ASweepSaysWhichCasesAreKnownToBeSlower) {
  shell_.write("s.yaml", kPair);
  const testing::Outcome outcome =
      shell_.run("fabsim sweep s.yaml --vary hosts.nic.mtu=1500,4200,9000 --json r.json --csv r.csv");
  EXPECT_THAT(outcome.out,
              ::testing::ContainsRegex("mtu=4200 is the fastest, but cannot be told from hosts.nic.mtu=9000. "
                                       "With hosts.nic.mtu=1500 the time changes by \\+[56]"));
  const nlohmann::json row = nlohmann::json::parse(shell_.read("r.json"))["cases"][0]["rows"][0];
  EXPECT_GT(row["against_fastest"]["time_ratio_interval"][0], 1);
  EXPECT_THAT(shell_.read("r.csv"), ::testing::HasSubstr("," + row["interval_us"][1].dump() + "\n"));
}

TEST_F(PredictedRange, ASweepComparesTimesAndCallsNoLuckAFinding) {
  const auto cases_of = [&](const char* yaml, const std::string& axis) {
    shell_.write("s.yaml", yaml);
    return nlohmann::json::parse(shell_.run("fabsim sweep s.yaml --json - --vary " + axis).out)["cases"];
  };
  // Each of four ranks sends one and a half times the size, at the same bus bandwidth.
  EXPECT_NEAR(cases_of(kPair, "hosts.count=2,4")[1]["rows"][0]["against_fastest"]["time_ratio"].get<double>(),
              1.5, 0.05);
  EXPECT_EQ(cases_of(kPair, "jobs.0.sizes=1K,1M")[1]["rows"][0]["against_fastest"], nullptr);
  for (const auto& each : cases_of(kTwoFlows, "seed=1..8"))
    EXPECT_LE(each["rows"][0]["against_fastest"]["time_ratio_interval"][0], 1);
}

TEST_F(PredictedRange, AChangesRangeHoldsOneClustersLuckAndItsVerdictIsOfTheMean) {
  const FixedScenario baseline(kTwoFlows, "test.yaml", {});
  const auto spraying = [&](int seeds) {
    return whatif::compare({&baseline, {}},
                           {&baseline, {"fabric.routing=spray", "hosts.nic.reordering=true"}}, seeds, {})
        .rows.at(0);
  };
  // It halves the time where the flows met, and gains nothing where they did not.
  const whatif::Row row = spraying(30);
  EXPECT_EQ(row.verdict, whatif::Verdict::Faster);
  EXPECT_LT(row.ratio.value().likely.value()[0], 0.55);
  EXPECT_GT(row.ratio.value().likely.value()[1], 0.98);
  const calibration::Range on_one_seed = spraying(1).before.interval_us;
  EXPECT_GT(on_one_seed[1] / on_one_seed[0], 1.9);
}

TEST_F(PredictedRange, AComparisonSaysThatAGpuBorrowsItsTimings) {
  EXPECT_THAT(changeOf({"hosts.gpu=H20"}, {"hosts.gpu=H100"}).reason,
              ::testing::HasSubstr("H20 borrows H100's timings"));
}

TEST_F(PredictedRange, WhatHasASourceOfItsOwnCountsOnce) {
  const Scenario scenario = parseScenario(kPair, {});
  const std::vector<calibration::Uncertainty> all = explain::exposuresOf(
      Cluster(scenario), testing::simulate(scenario),
      {{"loss", ""}, {"dcqcn", ""}, {"sharp", ""}, {"planes", ""}, {"flowlets", ""}}, {});
  double unmeasured = 0;
  for (const calibration::Uncertainty::Part& part : all.at(0).parts) {
    for (const calibration::Uncertainty::Exposure& each : part.exposures)
      unmeasured += each.source == calibration::ErrorSource::Unmeasured ? each.share : 0;
  }
  EXPECT_NEAR(unmeasured, std::sqrt(2), 1e-9);
}

}  // namespace
}  // namespace fabsim

// Training steps, as `run`, `check`, `compare` and `tune` answer for them.
#include <gmock/gmock.h>

#include "analysis/explain/findings.hpp"
#include "analysis/report.hpp"
#include "analysis/report/html/stages.hpp"
#include "analysis/report/step_report.hpp"
#include "analysis/tune/tune.hpp"
#include "analysis/whatif/verdict.hpp"
#include "scenarios/step_calls.hpp"
#include "tests/support/simulate.hpp"

namespace fabsim::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr Bytes kStepBuffer = mebibytes(8);

RunOptions atAutoFidelity() {
  RunOptions options;
  options.fidelity = Fidelity::Auto;
  return options;
}

// Two ranks compute for 10 ms, beside one allreduce and before another.
TrainingStep overlappedStep() {
  TrainingStep step;
  step.kinds = {"data"};
  step.labels = {"\"forward\""};
  step.communicators = {{0, {{0, 1}}, {{Collective::AllReduce, kStepBuffer}}}};
  step.roles = {
      {"all",
       {0, 1},
       {{.communicator = 0}, {.compute = microseconds(10'000)}, {.communicator = 0, .after = {1}}}}};
  step.tokens = 1000;
  step.at_peak = microseconds(5'000);
  return step;
}

struct SimulatedStep {
  static Scenario scenarioOf(const TrainingStep& step) {
    Scenario scenario = collectiveScenario(2, 1, "1M", "NCCL_PROTO: Simple", {"fabric.speed=25G"});
    scenario.jobs.front().work =
        StepJob{*ncclJobOf(scenario.jobs.front()), nullptr, std::make_shared<TrainingStep>(step)};
    return scenario;
  }
  explicit SimulatedStep(const TrainingStep& step) : scenario(scenarioOf(step)) {}

  Scenario scenario;
  Cluster cluster{scenario};
  RunResult result = run(cluster, atAutoFidelity());
  Json json = Json::parse(jsonReport(cluster, result));
};

TEST(StepAnswer, OnlyTheCallThatNothingCoversIsExposed) {
  const SimulatedStep simulated(overlappedStep());
  const Json& step = simulated.json["jobs"][0]["step"];
  // Each of two ranks sends the whole buffer once.
  const double wire = wireMicroseconds(8 * kMebibyte, 25), exposed = step["exposed_us"]["data"];
  EXPECT_NEAR(exposed / wire, 1.05, 0.05);
  EXPECT_NEAR(step["communication_us"]["data"].get<double>() / wire, 2.1, 0.1);
  EXPECT_EQ(step["compute_us"], 10'000);
  EXPECT_EQ(step["bubble_us"], 0);
  EXPECT_NEAR(step["time_us"], 10'000 + exposed, 0.01);
  EXPECT_NEAR(step["instant_network_us"], 10'000, 1);
  EXPECT_NEAR(step["tokens_per_s"], 1e9 / (10'000 + exposed), 1);
  EXPECT_NEAR(step["mfu"], 5'000 / (10'000 + exposed), 1e-6);
  EXPECT_EQ(step["calls"][0]["count"], 2);
  EXPECT_NEAR(simulated.json["explanation"]["critical_path"]["time_us"], exposed, 0.01);
  EXPECT_THAT(textReport(simulated.cluster, simulated.result),
              AllOf(HasSubstr("limited by computing"), HasSubstr("then by exposed data traffic"),
                    HasSubstr("infinitely fast network")));
}

TEST(StepAnswer, ASlowGpuIsNamedWithItsCost) {
  TrainingStep step = overlappedStep();
  step.roles.front().tasks.pop_back();
  step.slowdowns = {1, 2};
  step.findings = {{"of-the-step", Severity::Info, "jobs.0", "", ""}};
  const SimulatedStep simulated(step);
  EXPECT_THAT(simulated.json["limit"],
              AllOf(HasSubstr("GPU 0 of host1 takes 100% longer"), HasSubstr("costs 50.0%")));
  EXPECT_THAT(simulated.json["findings"].dump(), AllOf(HasSubstr("slow-gpu"), HasSubstr("of-the-step")));
}

TEST(StepAnswer, TheTimelineHasEveryTaskAndTheReportEveryInterval) {
  const SimulatedStep simulated(overlappedStep());
  std::string text;
  writeTimeline(*simulated.cluster.step(0), simulated.result.simulations.front().step,
                [&](std::string_view piece) { text += piece; });
  std::vector<Json> tasks;
  const Json trace = Json::parse(text);
  std::ranges::copy_if(trace["traceEvents"], std::back_inserter(tasks),
                       [](const Json& each) { return each["ph"] == "X"; });
  ASSERT_EQ(tasks.size(), 3);
  EXPECT_EQ(tasks[1]["name"], "\"forward\"");
  EXPECT_EQ(tasks[1]["dur"], 10'000);
  EXPECT_EQ(tasks[2]["ts"], 10'000);
  EXPECT_EQ(tasks[0]["tid"], tasks[2]["tid"]);
  EXPECT_NE(tasks[0]["tid"], tasks[1]["tid"]);

  const Json stage = html::describeStages(simulated.cluster, simulated.result)["shown"][0];
  const Json &computing = stage["compute"]["busy"], &calling = stage["calls"]["busy"];
  EXPECT_THAT((std::vector<int>{computing.front(), computing[computing.size() / 2], computing.back()}),
              ElementsAre(100, 100, 0));
  EXPECT_THAT((std::vector<int>{calling.front(), calling[calling.size() / 2], calling.back()}),
              ElementsAre(100, 0, 100));
}

TEST(StepAnswer, ARanksCallsAreCountedWithItsOwnGroup) {
  TrainingStep step = overlappedStep();
  step.communicators.front().groups = {{0, 2}, {1, 3}};
  step.roles.front().ranks = {0, 1, 2, 3};
  EXPECT_THAT(callsOf(step, 3), ElementsAre(RankCalls{0, Collective::AllReduce, kStepBuffer, {1, 3}, 2}));
  EXPECT_EQ(Json::parse(callsJson(step))["calls"][0]["ranks"], Json({0, 2}));
}

constexpr const char* kSmallTraining = R"(
hosts: {count: 2, gpus: 1}
fabric: {speed: 25G}
jobs:
  - training:
      model: {num_hidden_layers: 4, hidden_size: 256, intermediate_size: 512, num_attention_heads: 8, vocab_size: 256}
      batch: {global: 16}
      sequence: 4096
)";

std::optional<Finding> findingOfStep(const std::string& id, const Settings& settings) {
  const Scenario scenario = parseScenario(kSmallTraining, settings);
  const std::vector<Finding> findings = findingsOf(Cluster(scenario));
  const auto found = std::ranges::find(findings, id, &Finding::id);
  return found == findings.end() ? std::nullopt : std::optional(*found);
}

std::string layout(const std::string& sizes) { return "jobs.0.training.parallel={" + sizes + "}"; }

TEST(StepCheck, ATensorGroupShouldStayInItsHost) {
  EXPECT_FALSE(findingOfStep("tensor-leaves-host", {"hosts.gpus=2", layout("tensor: 2")}));
  EXPECT_EQ(findingOfStep("tensor-leaves-host", {"hosts.gpus=2", layout("tensor: 4")}).value().key,
            "jobs.0.training.parallel.tensor");
}

// With stages of two ranks on hosts of four GPUs, GPU 2 of one host sends to GPU 0 of the next.
TEST(StepCheck, StagesThatShareAHostCrossRails) {
  const auto on = [](const std::string& wiring, const std::string& sizes) {
    return findingOfStep("groups-cross-rails",
                         {"hosts.gpus=4", "jobs.0.env.NCCL_PXN_DISABLE=1", layout(sizes),
                          "fabric.topology={spines: 2, " + wiring + "}"});
  };
  const Finding finding = on("leaves: 4, wiring: rail", "pipeline: 4").value();
  EXPECT_EQ(finding.severity, Severity::Warning);
  EXPECT_THAT(finding.message, HasSubstr("pipeline"));
  EXPECT_FALSE(on("leaves: 4, wiring: rail", "pipeline: 2"));
  EXPECT_FALSE(on("leaves: 2, wiring: block", "pipeline: 4"));
}

TEST(StepCheck, OnlyGroupsThatCallInEveryLayerMustKeepToAPod) {
  const auto with = [](const std::string& topology, const std::string& sizes) {
    return findingOfStep("groups-cross-pods",
                         {"hosts.count=4", "fabric.topology={" + topology + "}", layout(sizes)});
  };
  const std::string pods = "leaves: 2, spines: 1, pods: 2, cores: 1";
  EXPECT_EQ(with(pods, "context: 2").value().severity, Severity::Info);
  EXPECT_EQ(with(pods, "context: 4").value().severity, Severity::Warning);
  EXPECT_FALSE(with("leaves: 4, spines: 1", "context: 4"));
}

TEST(StepCheck, TheChecksOfACollectiveSeeEveryCommunicator) {
  // The tensor groups come first, and never leave their hosts.
  const auto finds = [](const std::string& id, const std::string& setting) {
    return findingOfStep(id, {"hosts.gpus=2", layout("tensor: 2"), setting}).has_value();
  };
  EXPECT_EQ(findingOfStep("lossy-traffic-class", {"hosts.nic.pfc=[4]"}).value().key, "jobs.0.env.NCCL_IB_TC");
  EXPECT_TRUE(finds("nics-unused", "jobs.0.env.NCCL_IB_HCA=mlx5_0"));
  EXPECT_TRUE(finds("rdma-off", "jobs.0.env.NCCL_IB_DISABLE=1"));
  EXPECT_TRUE(findingOfStep("window-short", {"hosts.gpus=2", layout("tensor: 2"), "fabric.cable.host=10km",
                                             "jobs.0.env.NCCL_BUFFSIZE=65536"}));
  EXPECT_TRUE(finds("bond-queue-pairs", "hosts.nic={ports: 2, bond: {policy: layer3+4}}"));
}

whatif::Row comparedStep(const Settings& given, const Settings& change) {
  const FixedScenario baseline(kSmallTraining, "s.yaml", given);
  return whatif::compare({&baseline, {}}, {&baseline, change}, 1, atAutoFidelity()).rows.at(0);
}

// Packets of 1,024 bytes take 5.9% longer than those of 4,096, and the calls are a small part of this step.
TEST(StepComparison, AChangeOfUnderOnePercentCountsAndNamesItsTraffic) {
  const whatif::Row row = comparedStep(
      {"jobs.0.training.overlap.data=false", "jobs.0.training.batch.global=32"}, {"hosts.nic.mtu=1500"});
  const explain::StepSummary& before = row.before.step.value();
  const double expected = (wireMicroseconds(1, 1, 1024) / wireMicroseconds(1, 1) - 1) *
                          before.exposedMicroseconds() / before.time_us;
  ASSERT_LT(expected, 0.01);
  EXPECT_NEAR(row.ratio.value().mean - 1, expected, expected / 4);
  EXPECT_EQ(row.verdict, whatif::Verdict::Slower);
  EXPECT_THAT(row.reason, HasSubstr("Exposed data traffic grows"));
}

TEST(StepComparison, ALargerBatchIsJudgedByItsTokens) {
  const whatif::Row row = comparedStep({}, {"jobs.0.training.batch.global=32"});
  EXPECT_GT(row.after.time_us, row.before.time_us);
  EXPECT_EQ(row.verdict, whatif::Verdict::Faster);
  EXPECT_THAT(row.reason, AllOf(HasSubstr("131072 tokens instead of 65536"), Not(HasSubstr("grows"))));
}

TEST(StepComparison, SlowerCallsThatAreHiddenAreSaidToBe) {
  const auto step = [](double calls_us) {
    return explain::StepSummary{1e6, {}, {}, {{"compute", false, 1e6}, {"data", true, 0, calls_us}}, {}};
  };
  EXPECT_THAT(whatif::describeStepChange(step(1e5), step(2e5), false),
              HasSubstr("run for 200 ms instead of 100 ms, but all of the difference is hidden"));
  EXPECT_EQ(whatif::describeStepChange(step(1e5), step(1e5), false), "");
}

TEST(StepComparison, OneCallIsBlamedOnlyIfBothSidesMakeTheSameOnes) {
  const auto step = [](double mean_us, int count) {
    const explain::StepCalls calls{"data", Collective::AllReduce, kStepBuffer, 2, true, {}, count, mean_us};
    return explain::StepSummary{1e6, {}, {}, {{"data", true, mean_us * count, mean_us * count}}, {calls}};
  };
  EXPECT_THAT(whatif::describeStepChange(step(1e3, 10), step(2e3, 10), true),
              HasSubstr("grows by 10 ms: its all_reduce of 8 MiB takes 2 ms instead of 1 ms"));
  EXPECT_THAT(whatif::describeStepChange(step(1e3, 10), step(2e3, 50), true),
              HasSubstr("grows by 90 ms: it has other calls, which run for 100 ms instead of 10 ms"));
}

TEST(StepTuning, ItFindsWhatShortensTheStep) {
  const FixedScenario baseline(kSmallTraining, "s.yaml",
                               {"hosts.nic.mtu=1500", "jobs.0.training.overlap.data=false"});
  const tune::Tuning tuning =
      tune::tune(baseline, {.given = {}, .scopes = {tune::Scope::Host}, .sizes = ""}, atAutoFidelity());
  ASSERT_EQ(tuning.gains.size(), 1);
  EXPECT_THAT(tuning.gains.front().change.settings, ElementsAre("hosts.nic.mtu=4200"));
  EXPECT_TRUE(tuning.confirmed());
}

}  // namespace
}  // namespace fabsim::testing

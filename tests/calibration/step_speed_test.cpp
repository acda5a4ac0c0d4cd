#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "tests/support/shell.hpp"

namespace fabsim::calibration {
namespace {

using ::testing::HasSubstr;

class MeasuredStep : public ::testing::Test {
 protected:
  MeasuredStep() {
    shell_.write("job.yaml",
                 "hosts: {count: 1, gpu: A100}\nfabric: {speed: 200G}\n"
                 "jobs: [{training: {model: {base: llama3-8b, num_hidden_layers: 2}, parallel: {tensor: 4},\n"
                 "                   batch: {global: 4}, sequence: 4096}}]\n");
  }

  nlohmann::json json(const std::string& command) const {
    const testing::Outcome outcome = shell_.run(command + " --json -");
    EXPECT_EQ(outcome.exit_code, 0) << outcome.err;
    return nlohmann::json::parse(outcome.out);
  }

  double microsecondsWith(const std::string& flags) const {
    return json("fabsim run job.yaml " + flags)["jobs"][0]["step"]["time_us"];
  }

  testing::Shell shell_;
};

TEST_F(MeasuredStep, GivesBackTheSpeedThatMadeItAndKeepsTheEarlierProfile) {
  shell_.write("old.yaml", "version: 1\nhosts: {gpu: {nvlink_GBps: 10}}\n");
  const double real = microsecondsWith("--set profile=old.yaml --set hosts.gpu.speed=0.7");
  const std::string measured =
      " --set jobs.0.training.measured_step=" + std::to_string(std::lround(real)) + "us";
  const nlohmann::json fit = json("fabsim calibrate job.yaml --profile old.yaml --out new.yaml" + measured);
  EXPECT_NEAR(fit["parameters"][0]["value"].get<double>(), 0.7, 0.005);
  EXPECT_THAT(fit["warnings"][0].get<std::string>(), HasSubstr("0.70 times as fast"));
  EXPECT_NEAR(microsecondsWith("--set profile=new.yaml") / real, 1, 0.005);
  EXPECT_THAT(shell_.read("new.yaml"), HasSubstr("nvlink_GBps: 10"));
}

TEST_F(MeasuredStep, IsRefusedIfItIsMissingOrOutOfReach) {
  for (const auto& [flags, words] :
       {std::pair("", "has no training.measured_step"),
        {"--set jobs.0.training.measured_step=1ms", "ten times as fast"},
        {"--set jobs.0.training.measured_step=1s --set hosts.gpu.speed=2", "would win over the profile"}}) {
    const testing::Outcome outcome = shell_.run(std::string("fabsim calibrate --scenario job.yaml ") + flags);
    EXPECT_EQ(outcome.exit_code, 2);
    EXPECT_THAT(outcome.err, HasSubstr(words));
  }
}

TEST_F(MeasuredStep, ItsScenarioAlsoServesForALog) {
  shell_.write("sweep.yaml",
               "hosts: {count: 1, gpu: A100}\nfabric: {speed: 200G}\njobs: [{collective: all_reduce, sizes: "
               "[1M, 4M]}]\n");
  const testing::Outcome outcome =
      shell_.run("fabsim run sweep.yaml --plain > real.log && fabsim validate real.log --scenario job.yaml");
  EXPECT_EQ(outcome.exit_code, 0) << outcome.err;
}

}  // namespace
}  // namespace fabsim::calibration

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "tests/support/shell.hpp"

namespace fabsim::testing {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;

class StepCommands : public ::testing::Test {
 protected:
  void SetUp() override {
    shell_.write("s.yaml",
                 "hosts: {count: 2, gpus: 2}\nfabric: {speed: 100G}\njobs:\n  - training:\n"
                 "      model: {num_hidden_layers: 2, hidden_size: 256, intermediate_size: 512,\n"
                 "              num_attention_heads: 8, vocab_size: 256}\n"
                 "      batch: {global: 4}\n      sequence: 512\n");
  }

  Shell shell_;
};

TEST_F(StepCommands, OutputsReplaceOnlyTheirOwnKind) {
  const std::string both = "fabsim run s.yaml --timeline t.json && fabsim schedule s.yaml --json c.json";
  ASSERT_EQ(shell_.run(both + " && " + both).exit_code, 0);
  EXPECT_FALSE(nlohmann::json::parse(shell_.read("t.json"))["traceEvents"].empty());
  EXPECT_THAT(shell_.run("fabsim run s.yaml --timeline c.json").err, HasSubstr("an earlier timeline"));
  EXPECT_THAT(shell_.run("fabsim run s.yaml --timeline /dev/full").err, HasSubstr("cannot write"));
}

TEST_F(StepCommands, AnImpossibleLayoutIsARowOfTheSweep) {
  const Outcome swept =
      shell_.run("fabsim sweep s.yaml --vary jobs.0.training.parallel.tensor=3,2 --csv t.csv");
  EXPECT_THAT(swept.out, ContainsRegex("3 +refused .*nearest"));
  EXPECT_THAT(swept.out, HasSubstr("the fastest has jobs.0.training.parallel.tensor=2"));
  EXPECT_THAT(shell_.read("t.csv"),
              HasSubstr(",limit,tokens_per_s,mfu,compute_us,bubble_us,exposed_us,findings,"));
}

TEST_F(StepCommands, AStepIsBackgroundToACollective) {
  const Outcome outcome = shell_.run(
      "(sed '/^jobs:/q' s.yaml; echo '  - {collective: all_reduce, sizes: [4M], hosts: 0}'; "
      "sed '1,/^jobs:/d' s.yaml; echo '    hosts: 1') > b.yaml && "
      "fabsim run b.yaml --json -");
  ASSERT_EQ(outcome.exit_code, 0) << outcome.err;
  EXPECT_TRUE(nlohmann::json::parse(outcome.out)["jobs"][1].contains("step"));
}

TEST_F(StepCommands, WhatNeedsAnotherKindOfJobIsRefused) {
  for (const char* command : {"run s.yaml -g 2", "run s.yaml -n 5", "tune s.yaml --sizes 1M",
                              "run --hosts 2 --speed 100G --timeline t.json"}) {
    const Outcome outcome = shell_.run(std::string("fabsim ") + command);
    EXPECT_EQ(outcome.exit_code, 2) << command;
    EXPECT_THAT(outcome.err, HasSubstr("training")) << command;
  }
}

}  // namespace
}  // namespace fabsim::testing

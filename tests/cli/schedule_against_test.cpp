#include <gmock/gmock.h>

#include "tests/support/shell.hpp"

namespace fabsim::testing {
namespace {

using ::testing::HasSubstr;

TEST(ScheduleAgainst, ExitsByWhetherTheTraceMatchesAndKeepsIt) {
  const Shell shell;
  shell.run(R"(from="$SOURCE/measurements/one-gpu"; cp "$from/scenario.yaml" "$from"/all_reduce-tree-4.* .)");
  const std::string trace = shell.read("all_reduce-tree-4.trace.json");
  const std::string command = "fabsim schedule scenario.yaml --against all_reduce-tree-4.trace.json";
  EXPECT_EQ(shell.run(command + " --set jobs.0.env.NCCL_ALGO=Tree").exit_code, 0);

  const Outcome ring = shell.run(command + " --set jobs.0.env.NCCL_ALGO=Ring --json -");
  EXPECT_EQ(ring.exit_code, 1);
  EXPECT_THAT(ring.out, HasSubstr(R"("matches":false)"));

  EXPECT_EQ(shell.run(command + " --json ./all_reduce-tree-4.trace.json").exit_code, 2);
  EXPECT_EQ(shell.read("all_reduce-tree-4.trace.json"), trace);
}

}  // namespace
}  // namespace fabsim::testing

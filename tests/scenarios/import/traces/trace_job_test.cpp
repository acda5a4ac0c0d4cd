#include <gmock/gmock.h>
#include <zlib.h>

#include "scenarios/variants/fixed_scenario.hpp"
#include "tests/scenarios/import/traces/support.hpp"

namespace fabsim {
namespace {

ProfileText oneCall(int rank = 0, int world = 2) {
  return ProfileText(rank, world).step(1, 0, 10).kernel(0, 0, 1000).call(1, 1000, 5, {}, 7);
}

TEST(TraceJob, TellsFormatsByContentAndPassesOverOtherFiles) {
  const ScratchFolder folder, plain;
  const std::filesystem::path packed = folder.write("first", "");
  gzFile file = gzopen(packed.c_str(), "wb");
  gzputs(file, oneCall(0).text().c_str());
  gzclose(file);
  folder.write("second.txt", "\xEF\xBB\xBF\r\n" + oneCall(1).text());
  folder.write("config.json", R"({"hidden_size": 8})");
  folder.write("flight_0.json", R"({"entries": [], "pg_config": {}})");
  folder.write("empty", "");
  oneCall(0).writeTo(plain);
  EXPECT_EQ(stepIn(packed.parent_path(), 2), stepIn(oneCall(1).writeTo(plain).parent_path(), 2));
  std::filesystem::resize_file(packed, std::filesystem::file_size(packed) - 20);
  EXPECT_TRUE(refusesTrace(packed, 2, "incomplete gzip"));
}

TEST(TraceJob, NamesWhatItDoesNotRead) {
  const ScratchFolder folder;
  const auto refused = [&](const std::string& text, const std::string& words) {
    return refusesTrace(folder.write("file", text), 2, words);
  };
  EXPECT_TRUE(refused(oneCall().text().substr(0, 200), "is not complete JSON"));
  EXPECT_TRUE(refused(R"({"traceEvents": )" + std::string(100, '['), "nested more than 64 deep"));
  EXPECT_TRUE(
      refused("HYBRID_TRANSFORMER model_parallel_NPU_group: 8\n", "AICB workload, which is not read"));
  EXPECT_TRUE(
      refused(R"({"traceEvents": [{"ph": "X", "ts": "n/a", "dur": 1}]})", "ts or dur is not a number"));
  EXPECT_TRUE(refused("num_ranks 2\nrank 0 {\n}\n", "GOAL schedule, which is not read"));
  EXPECT_TRUE(refused("a:1:1 [0] NCCL INFO AllReduce: opCount 0\n", "log of NCCL, which is not read"));
  const std::filesystem::path parent = folder.write("file", "").parent_path();
  EXPECT_TRUE(refusesTrace(parent, 2, "holds no trace"));
  EXPECT_TRUE(refusesTrace(parent / "absent", 2,
                           "scenario.yaml:4: jobs.0.trace: " + parent.string() + "/absent: cannot be read"));
}

TEST(TraceJob, RefusesTwoFilesOfOneRank) {
  const ScratchFolder folder;
  folder.write("later.json", oneCall().text());
  EXPECT_TRUE(refusesTrace(oneCall().writeTo(folder).parent_path(), 2, "is of rank 0, as is"));
}

TEST(TraceJob, SaysWhichHostsWouldFit) {
  const ScratchFolder folder;
  EXPECT_TRUE(contains(refusalOf(traceScenario(oneCall(0, 32).writeTo(folder), 2), {"hosts.gpus=8"}),
                       "was recorded on 32 GPUs, but the job has 16; give it 4 hosts with gpus: 8"));
}

TEST(TraceJob, AGpusSpeedScalesItsComputing) {
  const ScratchFolder folder;
  const TrainingStep step =
      recordedIn(parseScenario(traceScenario(oneCall().writeTo(folder), 1),
                               {"hosts.gpus=2", "hosts.gpu.speed=2", "hosts.gpu.speeds=[1, 0.25]"}));
  EXPECT_DOUBLE_EQ(lengthWith(step, {0}, 0), 500);
  EXPECT_DOUBLE_EQ(lengthWith(step, {0}, 1), 2000);
}

TEST(TraceJob, VariantsDoNotReadItAgain) {
  const ScratchFolder folder;
  const std::filesystem::path trace = oneCall().writeTo(folder);
  const FixedScenario fixed(folder.write("scenario.yaml", traceScenario(trace.filename(), 2)));
  std::filesystem::remove(trace);
  EXPECT_THAT(callsOfRank(recordedIn(fixed.with({"hosts.nic.mtu=1500"}).scenario), 0),
              testing::ElementsAre("all_reduce 4096 [0,1]"));
  EXPECT_EQ(fixed.carefulValues({}, {"hosts.nic.mtu"}).size(), 1);
}

}  // namespace
}  // namespace fabsim

#include <gmock/gmock.h>

#include "tests/scenarios/import/traces/support.hpp"

namespace fabsim {
namespace {

using testing::ElementsAre;

class ProfileTrace : public testing::Test {
 protected:
  TrainingStep stepOfRank(const ProfileText& text) const { return stepIn(text.writeTo(folder), 2); }

  ScratchFolder folder;
};

// 1000 of computing, a call beside 2000 more, and 500 that needs the call. The CPU waits for all of it.
ProfileText overlappedCall(double call) {
  const double joined = 1000 + std::max(call, 2000.0);
  ProfileText text;
  text.step(1, 0, joined + 500).kernel(0, 0, 1000).call(10, 1000, call, {}).kernel(20, 1000, 2000);
  return text.wait(30).kernel(40, joined, 500).api("cudaDeviceSynchronize", 50, joined + 450);
}

TEST_F(ProfileTrace, TheRecordedNetworkDoesNotChangeTheStep) {
  for (const double recorded : {300.0, 9000.0}) {
    const TrainingStep step = stepOfRank(overlappedCall(recorded));
    EXPECT_THAT(callsOfRank(step, 0), ElementsAre("all_reduce 4096 [0,1]"));
    EXPECT_DOUBLE_EQ(lengthWith(step, {0}), 3500);
    EXPECT_DOUBLE_EQ(lengthWith(step, {2000}), 3500);
    EXPECT_DOUBLE_EQ(lengthWith(step, {5000}), 6500);
    EXPECT_EQ(step.channel_share, 0);
  }
}

TEST_F(ProfileTrace, AKernelThatStartsAsACallEndsWaitedForIt) {
  ProfileText text;
  text.step(1, 0, 30).kernel(0, 0, 100).call(10, 100, 4000, {}).kernel(20, 4100, 100);
  EXPECT_DOUBLE_EQ(lengthWith(stepOfRank(text), {700}), 900);
}

TEST_F(ProfileTrace, ACallOnTheComputingStreamBlocksIt) {
  ProfileText text;
  text.step(1, 0, 30).kernel(0, 0, 100).call(10, 100, 5, {}, 7).kernel(20, 105, 100);
  EXPECT_DOUBLE_EQ(lengthWith(stepOfRank(text), {700}), 900);
}

TEST_F(ProfileTrace, AWaitForOneGroupLeavesAnotherOverlapped) {
  ProfileText text;
  text.step(1, 0, 50).kernel(0, 0, 1000).call(10, 1000, 100, {.group = "data"}, 21).kernel(15, 1000, 1000);
  text.call(20, 2000, 100, {.group = "tensor"}).wait(30).kernel(40, 2100, 5000);
  const TrainingStep step = stepOfRank(text);
  ASSERT_THAT(step.kinds, ElementsAre("data", "tensor"));
  EXPECT_DOUBLE_EQ(lengthWith(step, {4000, 0}), 7000);
  EXPECT_DOUBLE_EQ(lengthWith(step, {0, 4000}), 11000);
}

// As in FSDP's backward pass, recorded on a network so fast that nothing was held up.
TEST_F(ProfileTrace, APrefetchIsAwaitedAfterTheCallThatFollowsIt) {
  ProfileText text;
  text.step(1, 0, 50).call(0, 0, 10, {.group = "gather"}).kernel(0, 0, 1000);
  text.wait(10).call(20, 1000, 10, {.group = "scatter"}, 21).wait(30).kernel(40, 1000, 1000);
  const TrainingStep step = stepOfRank(text);
  EXPECT_DOUBLE_EQ(lengthWith(step, {3000, 0}), 4000);
  EXPECT_DOUBLE_EQ(lengthWith(step, {0, 3000}), 4000);
}

TEST_F(ProfileTrace, AWaitOfTheCallerOutlastsTheNextCall) {
  ProfileText text;
  text.step(1, 0, 50).call(0, 0, 10, {}).kernel(0, 0, 1000).record(10, {.name = "wait"}).wait(10);
  text.call(20, 1000, 10, {.group = "other"}, 21).kernel(40, 1000, 1000);
  EXPECT_DOUBLE_EQ(lengthWith(stepOfRank(text), {3000, 0}), 4000);
}

TEST_F(ProfileTrace, NcclsOwnWaitsAtTheEndOfABatchHoldNothingUp) {
  ProfileText text;
  text.step(1, 0, 50).record(0, {}).record(1, {}).event("user_annotation", "nccl:coalesced", 2, 6);
  text.wait(3).nccl(4, 4, 1).wait(7).kernel(10, 10, 1000);
  const TrainingStep step = stepOfRank(text);
  EXPECT_EQ(callsOfRank(step, 0).size(), 2);
  EXPECT_DOUBLE_EQ(lengthWith(step, {400}), 1010);
}

TEST_F(ProfileTrace, RecordedEventsSayWhichCallIsAwaited) {
  ProfileText text;
  text.step(1, 0, 50).call(0, 0, 10, {}).api("cudaEventRecord", 1);
  const int record = text.correlation();
  text.call(2, 10, 10, {}).wait(30);
  text.onGpu("cuda_sync", "Stream Wait Event", 30, 0, 7,
             fmt::format(R"("wait_on_stream": 20, "wait_on_cuda_event_record_corr_id": {}, )", record));
  // The kernel runs beside the second call.
  EXPECT_DOUBLE_EQ(lengthWith(stepOfRank(text.kernel(40, 40, 3000)), {1000}), 4000);
}

TEST_F(ProfileTrace, ACpuThatBlocksGoesOnOnceTheCallEnds) {
  ProfileText text;
  text.step(1, 0, 8400).call(0, 0, 8000, {}).wait(5).api("cudaMemcpyAsync", 10, 8000);
  text.onGpu("gpu_memcpy", "Memcpy DtoH", 8000, 10, 7).kernel(8310, 8310, 90);
  EXPECT_DOUBLE_EQ(lengthWith(stepOfRank(text), {1000}), 1000 + 10 + 300 + 90);
}

TEST_F(ProfileTrace, ASlowCpuSetsThePaceInFewTasks) {
  ProfileText text;
  text.step(1, 0, 10000).call(0, 0, 5, {}, 7);
  for (int i = 1; i <= 99; ++i) text.kernel(100 * i, 100 * i, 20);
  const TrainingStep step = stepOfRank(text);
  EXPECT_DOUBLE_EQ(lengthWith(step, {5000}), 10000);
  EXPECT_DOUBLE_EQ(lengthWith(step, {9000}), 9000 + 99 * 20);
  EXPECT_LT(step.roles[0].tasks.size(), 10);
  EXPECT_THAT(findingsOf(parseScenario(traceScenario(text.writeTo(folder), 2))),
              testing::Contains("trace-slow-cpu jobs.0.trace"));
}

TEST_F(ProfileTrace, AFullLaunchQueueIsNoWorkOfTheCpu) {
  ProfileText text;
  text.step(1, 0, 9000)
      .call(0, 0, 9000, {}, 7)
      .api("cudaLaunchKernel", 0, 9000)
      .onGpu("kernel", "gemm", 9000, 100, 7);
  EXPECT_DOUBLE_EQ(lengthWith(stepOfRank(text), {50}), 150);
}

TEST_F(ProfileTrace, TheCpuPreparesAStepWhileTheGpuFinishesTheLast) {
  ProfileText text;
  text.step(1, 0, 600)
      .kernel(0, 0, 1100)
      .step(2, 600, 600)
      .kernel(1000, 1100, 900)
      .call(1010, 2000, 100, {}, 7);
  EXPECT_DOUBLE_EQ(lengthWith(stepOfRank(text), {100}), 1000);
}

TEST_F(ProfileTrace, TakesTheMedianOfTheCommonestSteps) {
  ProfileText text;
  text.step(0, 0, 250).call(0, 0, 5, {.name = "broadcast"});
  double start = 250;
  int number = 0;
  for (const double length : {900.0, 100.0, 300.0}) {
    text.step(++number, start, length).call(start, start, 5, {});
    start += length;
  }
  const TrainingStep step = stepOfRank(text.step(4, start, 1));
  EXPECT_THAT(callsOfRank(step, 0), ElementsAre("all_reduce 4096 [0,1]"));
  EXPECT_DOUBLE_EQ(lengthWith(step, {0}), 300);
}

TEST_F(ProfileTrace, TheOptimizerMarksStepsWhereTheProfilerDoesNot) {
  ProfileText text;
  for (int i = 0; i < 3; ++i)
    text.call(500 * i, 500 * i, 5, {})
        .event("user_annotation", "Optimizer.step#Adam.step", 500 * i + 400, 50);
  const TrainingStep step = stepOfRank(text);
  EXPECT_EQ(callsOfRank(step, 0).size(), 1);
  EXPECT_DOUBLE_EQ(lengthWith(step, {0}), 500);
}

TEST_F(ProfileTrace, AnOptimizerInsideAnotherMarksNoStep) {
  ProfileText text;
  for (int i = 0; i < 3; ++i) {
    text.call(500 * i, 500 * i, 5, {})
        .event("user_annotation", "Optimizer.step#ZeroRedundancyOptimizer.step", 500 * i + 400, 50)
        .event("user_annotation", "Optimizer.step#Adam.step", 500 * i + 410, 20);
  }
  EXPECT_DOUBLE_EQ(lengthWith(stepOfRank(text), {0}), 500);
}

TEST_F(ProfileTrace, OlderTracesGiveSizesInAnnotations) {
  ProfileText text;
  text.step(1, 0, 100).event("cpu_op", "record_param_comms", 0, 20);
  text.event("user_annotation", "nccl:_all_gather_base", 1, 18,
             R"("Input Dims": [[3, 100]], "Input type": ["c10::Half"])");
  text.nccl(10, 10, 5);
  EXPECT_THAT(callsOfRank(stepOfRank(text), 1), ElementsAre("all_gather 1200 [0,1]"));
  text.event("user_annotation", "nccl:all_reduce", 30, 20, R"("Input Dims": [[8]], "Input type": ["float"])");
  EXPECT_TRUE(refusesTrace(text.nccl(40, 40, 5, 21).writeTo(folder), 2, "without saying which ranks"));
}

TEST_F(ProfileTrace, AnAbridgedListOfRanksIsRebuiltFromItsStride) {
  ProfileText text(1, 8);
  text.step(1, 0, 10).call(0, 0, 5,
                           {.group = "data",
                            .ranks = "[1, ..., 7]",
                            .more = R"("Group size": 4, "Global rank start": 1, "Global rank stride": 2, )"});
  EXPECT_THAT(callsOfRank(stepIn(text.writeTo(folder), 8), 0), ElementsAre("all_reduce 4096 [0,2,4,6]"));
}

TEST_F(ProfileTrace, SaysWhatWasNotRecorded) {
  const auto refused = [&](const ProfileText& text, const std::string& words) {
    return refusesTrace(text.writeTo(folder), 2, words);
  };
  EXPECT_TRUE(refused(ProfileText().step(1, 0, 9).record(0, {}), "ProfilerActivity.CUDA"));
  EXPECT_TRUE(refused(ProfileText().step(1, 0, 9).nccl(0, 0, 5), "without CUDA graphs"));
  EXPECT_TRUE(refused(ProfileText().step(1, 0, 9).kernel(0, 0, 5), "no step that calls NCCL"));
  EXPECT_TRUE(refused(ProfileText().step(1, 0, 9).call(0, 0, 5, {.name = "send"}), "names no peer"));
  EXPECT_TRUE(refused(ProfileText().step(1, 0, 9).call(0, 0, 5, {.name = "shuffle"}), "does not know"));
}

}  // namespace
}  // namespace fabsim

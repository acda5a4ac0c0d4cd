#include <gmock/gmock.h>

#include "tests/scenarios/import/traces/support.hpp"

namespace fabsim {
namespace {

using testing::ElementsAre;
using namespace std::string_literals;

struct DumpedCall {
  std::string name;
  int elements = 1;
  std::string thread = "python";
};
using DumpedCalls = std::vector<DumpedCall>;

std::string dumpOf(const DumpedCalls& before, const DumpedCalls& step, std::size_t calls,
                   const DumpedCalls& after = {}, int first_id = 0) {
  DumpedCalls all = before;
  for (std::size_t i = 0; i < calls; ++i) all.push_back(step[i % step.size()]);
  all.insert(all.end(), after.begin(), after.end());
  Strings entries;
  entries.reserve(all.size());
  for (const DumpedCall& call : all) {
    entries.push_back(fmt::format(
        R"({{"record_id": {0}, "collective_seq_id": {0}, "process_group": ["0", "default_pg"], "profiling_name": "nccl:{1}",)"
        R"( "input_sizes": [{2}], "input_dtypes": ["BFloat16"], "output_sizes": [], "thread_name": "{3}", "retired": true}})",
        first_id + entries.size(), call.name, call.elements > 0 ? fmt::format("[{}]", call.elements) : "",
        call.thread));
  }
  return fmt::format(
      R"({{"entries": [{}], "pg_config": {{"0": {{"desc": "default_pg", "ranks": "[0, 1]"}}}}}})",
      fmt::join(entries, ","));
}

const DumpedCalls kBuckets{
    {"all_reduce", 1 << 20}, {"all_reduce", 2 << 20}, {"all_reduce", 2 << 20}, {"all_reduce", 3 << 20}};
const Strings kBucketCalls{"all_reduce 2097152 [0,1]", "all_reduce 4194304 [0,1]", "all_reduce 4194304 [0,1]",
                           "all_reduce 6291456 [0,1]"};

TEST(FlightRecord, FindsTheStepBetweenStartUpAndABarrier) {
  const ScratchFolder folder;
  const auto file = folder.write(
      "dump_0", dumpOf(DumpedCalls(200, {"broadcast", 64}), kBuckets, 14, {{"all_reduce_barrier"}}));
  const Scenario scenario = parseScenario(traceScenario(file, 2));
  EXPECT_EQ(callsOfRank(recordedIn(scenario), 1), kBucketCalls);
  EXPECT_DOUBLE_EQ(lengthWith(recordedIn(scenario), {10}), 40);
  EXPECT_THAT(findingsOf(scenario), testing::Contains("trace-no-compute jobs.0.trace"));
}

TEST(FlightRecord, RanksWhoseBuffersBeginElsewhereAgreeOnTheStep) {
  const ScratchFolder folder;
  folder.write("dump_0", dumpOf({}, kBuckets, 16, {}, 100));
  const auto file = folder.write("dump_1", dumpOf({kBuckets[2], kBuckets[3]}, kBuckets, 9, {}, 102));
  EXPECT_EQ(callsOfRank(stepIn(file.parent_path(), 2), 1), kBucketCalls);
}

TEST(FlightRecord, TheThreadTellsEqualCallsApart) {
  const ScratchFolder folder;
  const DumpedCall forward{"all_reduce", 8}, backward{"all_reduce", 8, "pt_autograd_0"};
  const auto file = folder.write("dump_0", dumpOf({}, {forward, forward, backward, backward}, 12));
  EXPECT_EQ(callsOfRank(stepIn(file, 2), 0).size(), 4);
}

TEST(FlightRecord, LayersThatRepeatWithinOneStepAreNoStep) {
  const ScratchFolder folder;
  EXPECT_TRUE(refusesTrace(folder.write("dump_0", dumpOf({}, kBuckets, 4)), 2, "no whole step repeats"));
}

TEST(FlightRecord, PairsBatchedSendsWithReceives) {
  const ScratchFolder folder;
  folder.write("dump_0",
               dumpOf({}, {{"send 0->1", 8}, {"recv 0<-1", 4}, {"coalesced", 0}, {"all_reduce"}}, 12));
  const auto file = folder.write(
      "dump_1", dumpOf({}, {{"send 1->0", 4}, {"recv 1<-0", 8}, {"coalesced", 0}, {"all_reduce"}}, 12));
  EXPECT_THAT(callsOfRank(stepIn(file.parent_path(), 2), 1),
              ElementsAre("sendrecv 8 [1,0]", "sendrecv 16 [0,1]", "all_reduce 2 [0,1]"));
}

std::string pickledText(const std::string& text) {
  return "X"s + static_cast<char>(text.size()) + "\0\0\0"s + text;
}

// As pickletools describes protocol 2. The entry is kept before it is filled, and then referred to again.
TEST(FlightRecord, ReadsAPickle) {
  const std::string entry =
      "}q\1(" + pickledText("process_group") + pickledText("0") + pickledText("default_pg") + "\x86" +
      pickledText("profiling_name") + pickledText("nccl:_reduce_scatter_base") + pickledText("input_sizes") +
      "]](K\3M\0\1J\0\0\1\0ea"s + pickledText("input_dtypes") + "]" + pickledText("Float") + "a" +
      pickledText("time_created_ns") + "\x8a\x08ghijklmn" + pickledText("duration_ms") +
      "G\x40\0\0\0\0\0\0\0"s + pickledText("retired") + "\x88u";
  const std::string pickle = "\x80\2}" + pickledText("entries") + "](" + entry + "h\1es.";
  const ScratchFolder folder;
  EXPECT_THAT(callsOfRank(stepIn(folder.write("rank1", pickle), 2), 0),
              ElementsAre(fmt::format("reduce_scatter {} [0,1]", 3 * 256 * 65536 * 4)));
  EXPECT_TRUE(refusesTrace(folder.write("rank1", pickle.substr(0, 90)), 2, "ends too soon"));
  EXPECT_TRUE(refusesTrace(folder.write("dump", pickle), 2, "end its name with the rank"));
}

TEST(FlightRecord, RefusesPicklesThatAreNotPlainData) {
  const ScratchFolder folder;
  const auto refused = [&](const std::string& body, const std::string& words) {
    return refusesTrace(folder.write("dump_0", "\x80\2" + body + "."), 2, words);
  };
  for (const char* opcode :
       {"ccollections\nOrderedDict\n", "\x93", "R", "b", "i", "o", "\x81", "\x92", "\x82", "P", "Q"})
    EXPECT_TRUE(refused("}"s + opcode, "not plain data"));
  EXPECT_TRUE(refused("]q\1h\1a", "nested more than 64 deep"));
  EXPECT_TRUE(refused("h\7", "damaged pickle"));
  EXPECT_TRUE(refused("}(Nu", "damaged pickle"));
}

}  // namespace
}  // namespace fabsim

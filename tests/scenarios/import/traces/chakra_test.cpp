#include <gmock/gmock.h>

#include "tests/scenarios/import/traces/support.hpp"

namespace fabsim {
namespace {

using testing::ElementsAre;

// Protobuf's encoding, with the fields of Chakra's et_def.proto.
std::string varint(int value) {
  return value < 128 ? std::string(1, static_cast<char>(value))
                     : static_cast<char>(value | 128) + varint(value >> 7);
}
std::string framed(const std::string& bytes) { return varint(static_cast<int>(bytes.size())) + bytes; }
std::string wireField(int tag, int value) { return varint(tag << 3) + varint(value); }
std::string wireField(int tag, const std::string& bytes) { return varint(tag << 3 | 2) + framed(bytes); }
std::string attribute(const std::string& name, int value) {
  return wireField(10, wireField(1, name) + wireField(9, value));
}

std::string chakraNode(int id, int type, int micros, const std::vector<int>& after,
                       const std::string& more = "") {
  std::string packed;
  for (const int other : after) packed += varint(other);
  return framed(wireField(1, id) + wireField(3, type) + wireField(5, packed) + wireField(7, micros) + more);
}

const std::string kMetadata = framed(wireField(1, "0.0.4"));
const std::string kAllGather = attribute("comm_type", 2) + attribute("comm_size", 1000);

TEST(ChakraTrace, KeepsDependenciesButNotTheRecordedCall) {
  const ScratchFolder folder;
  const auto file =
      folder.write("job.0.et", kMetadata + chakraNode(4, 4, 50, {2, 3, 99}) + chakraNode(1, 4, 100, {}) +
                                   chakraNode(2, 7, 7000, {1}, kAllGather) + chakraNode(3, 4, 200, {1}));
  const TrainingStep step = stepIn(file, 4);
  EXPECT_THAT(callsOfRank(step, 3), ElementsAre("all_gather 4000 [0,1,2,3]"));
  EXPECT_DOUBLE_EQ(lengthWith(step, {0}), 350);
  EXPECT_DOUBLE_EQ(lengthWith(step, {900}), 1050);
}

TEST(ChakraTrace, ACpuNodeLosesItsWait) {
  const ScratchFolder folder;
  const auto file = folder.write("job.0.et", kMetadata + chakraNode(1, 7, 7000, {}, kAllGather) +
                                                 chakraNode(2, 4, 7030, {1}, attribute("is_cpu_op", 1)));
  EXPECT_DOUBLE_EQ(lengthWith(stepIn(file, 2), {100}), 130);
}

TEST(ChakraTrace, GroupsComeFromItsMetadata) {
  const ScratchFolder folder;
  const std::string call =
      chakraNode(2, 7, 0, {}, kAllGather + wireField(10, wireField(1, "pg_name") + wireField(29, "3")));
  const std::string groups = R"(['[{"pg_name": "3", "pg_desc": "tensor", "ranks": [0, 1]}]'])";
  const auto file = folder.write(
      "job.0.et", kMetadata + chakraNode(1, 1, 0, {}, wireField(8, wireField(1, groups))) + call);
  EXPECT_THAT(callsOfRank(stepIn(file, 4), 3), ElementsAre("all_gather 2000 [2,3]"));
  EXPECT_TRUE(refusesTrace(folder.write("job.0.et", kMetadata + call), 4, "without saying which ranks"));
}

TEST(ChakraTrace, PairsSendsAndCountsItsFiles) {
  const ScratchFolder folder;
  folder.write("job.0.et",
               kMetadata + chakraNode(1, 6, 0, {}, attribute("comm_size", 64) + attribute("comm_src", 1)));
  const auto file = folder.write(
      "job.1.et", kMetadata + chakraNode(1, 5, 0, {}, attribute("comm_size", 64) + attribute("comm_dst", 0)));
  EXPECT_THAT(callsOfRank(stepIn(file.parent_path(), 2), 0), ElementsAre("sendrecv 64 [1,0]"));
  EXPECT_TRUE(refusesTrace(file.parent_path(), 4, "was recorded on 2 GPUs"));
}

TEST(ChakraTrace, RefusesACircleAndDamage) {
  const ScratchFolder folder;
  const std::string start = kMetadata + chakraNode(1, 7, 0, {2}, kAllGather);
  EXPECT_TRUE(refusesTrace(folder.write("0.et", start + chakraNode(2, 4, 1, {1})), 2, "in a circle"));
  EXPECT_TRUE(refusesTrace(folder.write("0.et", start + framed("\x12\x7f")), 2, "node 2 is damaged"));
  EXPECT_TRUE(refusesTrace(folder.write("0.et", start + "\x09\x08"), 2, "ends too soon"));
}

}  // namespace
}  // namespace fabsim

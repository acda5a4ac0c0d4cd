#include "scenarios/measurements/measurement.hpp"

#include <gmock/gmock.h>

#include <cmath>

#include "scenarios/format/yaml.hpp"
#include "scenarios/input_error.hpp"
#include "scenarios/nccl_tests.hpp"

namespace fabsim::measured {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

TEST(Measurement, SummarisesSamples) {
  const Timing timing = timingOf({9, 1, 4, 2});
  EXPECT_EQ(timing.time_us, 3);
  EXPECT_EQ(timing.min_us, 1);
  EXPECT_EQ(timing.max_us, 9);
  EXPECT_NEAR(timing.deviation_us.value(), std::sqrt((25 + 9 + 0 + 4) / 3.0), 1e-3);
  EXPECT_FALSE(timingOf({5}).deviation_us);
}

TEST(Measurement, KeepsWhatIsUnknownApartFromZero) {
  Measurement measurement;
  measurement.note = "a \"quoted\"\nline";
  measured::Run& run = measurement.runs.emplace_back();
  run.points.emplace_back().out_of_place.wrong = 0;
  run.counters.push_back({"n1", "mlx5_0", 1, {{"port_xmit_data", ~0ULL}}, {}});
  const Measurement again = parseMeasurement(toJson(measurement), "m.json");
  EXPECT_EQ(again.note, measurement.note);
  EXPECT_EQ(again.runs.at(0).points.at(0).out_of_place.wrong, 0);
  EXPECT_EQ(again.runs.at(0).points.at(0).in_place.wrong, std::nullopt);
  EXPECT_EQ(again.runs.at(0).counters.at(0).before.at("port_xmit_data"), ~0ULL);
  EXPECT_TRUE(again.runs.at(0).counters.at(0).after.empty());
}

// This file was written in format 1 and is never regenerated, so every release must open it.
TEST(Measurement, OpensAFileOfTheFirstFormat) {
  const Measurement measurement = parseMeasurement(
      input::readFile(FABSIM_SOURCE_DIR "/measurements/one-gpu/all_reduce-ring-4.json"), "stored");
  EXPECT_TRUE(measurement.complete && measurement.shared_hardware);
  EXPECT_EQ(measurement.hosts.at(0).gpus.size(), 1);
  const measured::Run& run = measurement.runs.at(0);
  EXPECT_EQ(run.nodes, 4);
  EXPECT_EQ(run.env.at("NCCL_ALGO"), "Ring");
  const Placement& largest = run.points.back().out_of_place;
  EXPECT_NEAR(largest.busbw_GBps,
              1.5 * static_cast<double>(run.points.back().bytes) / largest.timing.time_us / 1e3, 1e-6);
}

TEST(Measurement, PassesOverKeysOfLaterReleasesButNotOverLaterFormats) {
  const std::string rest = R"("complete": true, "shared_hardware": false, "measurements": [], "new": [1]})";
  EXPECT_TRUE(parseMeasurement(R"({"format": 1, )" + rest, "m.json").complete);
  EXPECT_THAT([&] { parseMeasurement(R"({"format": 2, )" + rest, "m.json"); },
              ThrowsMessage<InputError>(HasSubstr("m.json: has format 2, from a later release")));
}

TEST(Measurement, NamesWhatIsWrongWithAFile) {
  const auto expect_refusal = [](const std::string& json, const std::string& message) {
    EXPECT_THAT([&] { parseMeasurement(json, "m.json"); }, ThrowsMessage<InputError>(HasSubstr(message)));
  };
  const std::string head =
      R"({"complete": true, "shared_hardware": false, "measurements": [{"points": [{"bytes": )";
  expect_refusal("{\n\"a\": }", "m.json: is not JSON in UTF-8: parse error at line 2");
  expect_refusal(R"({"kind": "trace"})", "is of kind trace, not measurement");
  expect_refusal(head + "-8}]}]}", "m.json: measurements.0.points.0.bytes: expected a whole number");
  expect_refusal(head + R"(8, "count": 2}]}]})", "measurements.0.points.0.time_us: is missing");
  expect_refusal(std::string(100'000, '['), "is nested more than 32 deep");
}

}  // namespace
}  // namespace fabsim::measured

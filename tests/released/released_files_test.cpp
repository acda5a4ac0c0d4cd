#include <gmock/gmock.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "scenarios/export/export.hpp"
#include "scenarios/format/yaml.hpp"
#include "scenarios/measurements/measurement.hpp"
#include "scenarios/measurements/trace.hpp"
#include "tests/support/shell.hpp"

namespace fabsim::testing {
namespace {

using nlohmann::json;
using ::testing::HasSubstr;

const std::string kReleased = FABSIM_SOURCE_DIR "/tests/released/0.1.0/";

json stored(const std::string& name) { return json::parse(std::ifstream(kReleased + name)); }

// Keys may have been added since, but no value may be lost or changed.
void expectWhole(const json& before, const std::string& reopened) {
  for (const json& change : json::diff(before, json::parse(reopened))) {
    const json::json_pointer path(change["path"]);
    EXPECT_TRUE(change["op"] == "add" && path.back() != "-") << change;
  }
}

class ReleasedFiles : public ::testing::Test {
 protected:
  void SetUp() override { ASSERT_EQ(shell_.run("cp -r '" + kReleased + "'. .").exit_code, 0); }

  std::string outputOf(const std::string& command, int exit_code = 0) const {
    const Outcome outcome = shell_.run(command);
    EXPECT_EQ(outcome.exit_code, exit_code) << command << '\n' << outcome.err;
    return outcome.out;
  }

  Shell shell_;
};

TEST_F(ReleasedFiles, ScenariosAndTheProfileKeepEveryValue) {
  int scenarios = 0;
  for (const auto& file : std::filesystem::directory_iterator(kReleased + "scenarios")) {
    if (file.path().extension() != ".yaml") continue;
    SCOPED_TRACE(file.path());
    expectWhole(stored("scenarios/" + file.path().stem().string() + ".json"), resolveScenario(file).json);
    ++scenarios;
  }
  EXPECT_EQ(scenarios, 12);
}

TEST_F(ReleasedFiles, MeasurementsKeepEveryValue) {
  for (const char* name : {"measurement.json", "flows-measurement.json"})
    expectWhole(stored(name), toJson(measured::parseMeasurement(input::readFile(kReleased + name), name)));
}

TEST_F(ReleasedFiles, AnInventoryKeepsEveryValue) {
  expectWhole(stored("inventory.json"), toJson(inventory::parseCluster(shell_.read("inventory.json"), "")));
}

TEST_F(ReleasedFiles, ATraceKeepsEveryValueAndMatchesTheSchedule) {
  expectWhole(stored("trace.json"), toJson(trace::loadTrace(kReleased + "trace.json")));
  outputOf("fabsim schedule scenarios/fitted.yaml --against trace.json");
}

TEST_F(ReleasedFiles, AnImportKeepsEveryValue) {
  expectWhole(stored("import.json"), outputOf("fabsim import import.json --json -"));
}

TEST_F(ReleasedFiles, ABaselineStillCatchesARegressionInEachBand) {
  const std::string report = outputOf(
      "fabsim validate measurement.json --baseline baseline.json --largest 1M --set hosts.tcp.latency=1ms",
      1);
  const json bands = stored("baseline.json").at("errors").at("measurement");
  ASSERT_EQ(bands.size(), 3);
  for (const auto& band : bands.items())
    EXPECT_THAT(report, HasSubstr("REGRESSION: measurement, " + band.key() + ": from"));
}

// Scripts read results, and fabsim only replaces them. The figures in one may change, but not its keys.
TEST_F(ReleasedFiles, AResultIsReplacedByOneWithAllItsKeys) {
  outputOf("fabsim run scenarios/fitted.yaml --fidelity packet --json result.json");
  const json before = stored("result.json"), now = json::parse(shell_.read("result.json"));
  EXPECT_EQ(now.at("format"), before.at("format"));
  for (const json& change : json::diff(before, now)) {
    // The keys in `method` describe the shortcuts, and change with them.
    if (change["op"] == "add" || change["path"].get<std::string>().find("/method/") != std::string::npos)
      continue;
    const json::json_pointer path(change["path"]);
    // A list, such as the findings, may grow shorter.
    if (change["op"] == "remove") {
      EXPECT_TRUE(before.at(path.parent_pointer()).is_array()) << change;
    } else {
      EXPECT_STREQ(now.at(path).type_name(), before.at(path).type_name()) << change;
    }
  }
}

}  // namespace
}  // namespace fabsim::testing

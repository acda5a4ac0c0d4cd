#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "tests/support/samples.hpp"
#include "tests/support/shell.hpp"
#include "tests/support/simulate.hpp"

namespace fabsim::calibration {
namespace {

using namespace importer;

using Json = nlohmann::json;
using ::testing::HasSubstr;
using ::testing::Not;

class Commands : public ::testing::Test {
 protected:
  Commands() {
    shell_.write("cluster.yaml",
                 "hosts: {count: 1, gpu: A100}\nfabric: {type: infiniband, speed: 200G}\n"
                 "jobs: [{collective: all_reduce, gpus: 2, sizes: {from: 1K, to: 4M, factor: 4}, env: "
                 "{NCCL_PROTO: LL}}]\n");
  }

  // A sweep of a cluster that is the model with these settings, and `factor` times as slow.
  Json synthetic(const std::string& name, int gpus, const std::string& settings, double factor = 1) const {
    Json points = json(
        fmt::format("fabsim run cluster.yaml --set jobs.0.gpus={} {}", gpus, settings))["jobs"][0]["points"];
    for (Json& point : points)
      point = {{"bytes", point["bytes"]}, {"time_us", point["time_us"].get<double>() * factor}};
    Json sweep{{"cluster_group", name.substr(0, 1)},
               {"collective", "all_reduce"},
               {"gpu", "A100-SXM4"},
               {"intra_node", "nvswitch"},
               {"nodes", 1},
               {"gpus_per_node", gpus},
               {"env", {{"NCCL_PROTO", "LL"}}},
               {"points", points}};
    shell_.write(name + ".json", sweep.dump());
    return sweep;
  }

  Json json(const std::string& command) const {
    const testing::Outcome outcome = shell_.run(command + " --json -");
    EXPECT_EQ(outcome.exit_code, 0) << outcome.err;
    return Json::parse(outcome.out);
  }

  std::string refusal(const std::string& command) const {
    const testing::Outcome outcome = shell_.run(command);
    EXPECT_EQ(outcome.exit_code, 2) << command;
    return outcome.err;
  }

  static Json parameter(const Json& calibration, const std::string& key) {
    for (const Json& each : calibration["parameters"]) {
      if (each["key"] == key) return each;
    }
    return {{"value", 0}};
  }

  testing::Shell shell_;
};

const std::string kKnown = " --set hosts.gpu.load=0.1us --set hosts.gpu.ll.step=0.2us";
const std::string kTruth =
    "--set hosts.gpu.launch=13us --set hosts.gpu.ll.hop=1.1us --set hosts.gpu.ll.copy_GBps=2.5" + kKnown;

TEST_F(Commands, CalibrateRecoversKnownFiguresAndItsProfilePredictsAnotherJob) {
  synthetic("a2", 2, kTruth);
  synthetic("a4", 4, kTruth);
  shell_.write("start.yaml",
               "version: 1\nhosts: {gpu: {model: A100, launch: 10us, ll: {hop: 0.5us, copy_GBps: 4}}}\n");
  const Json fitted =
      json("fabsim calibrate a2.json a4.json --profile start.yaml --out profile.yaml" + kKnown);
  for (const auto& [key, truth] : {std::pair("hosts.gpu.launch", 13.0), {"hosts.gpu.ll.copy_GBps", 2.5}}) {
    const Json found = parameter(fitted, key);
    EXPECT_NEAR(found["value"].get<double>() / truth, 1, 0.04) << key;
    EXPECT_EQ(found["determined"], true) << key;
  }
  EXPECT_EQ(parameter(fitted, "hosts.proxy.post")["deviation"], nullptr);
  EXPECT_LT(fitted["held_back"]["error"], 0.01);
  EXPECT_GT(fitted["held_back"]["error_before"], 0.1);
  EXPECT_THAT(fitted["assumed"].dump(), HasSubstr("jobs.0.nccl_version="));

  const std::string other = "fabsim run cluster.yaml --set jobs.0.gpus=6 --set jobs.0.collective=all_gather ";
  const Json truth = json(other + kTruth)["jobs"][0]["points"];
  const Json predicted = json(other + "--set profile=profile.yaml" + kKnown)["jobs"][0]["points"];
  for (std::size_t i = 0; i < truth.size(); ++i)
    EXPECT_NEAR(predicted[i]["time_us"].get<double>() / truth[i]["time_us"].get<double>(), 1, 0.03);
}

TEST_F(Commands, CalibrateNeitherSeesHeldBackSizesNorMovesStatedFigures) {
  Json sweep = synthetic("a", 2, "--set hosts.gpu.launch=13us --set hosts.gpu.ll.hop=0.8us" + kKnown);
  const std::string command = "fabsim calibrate a.json --hold-back 2 --set hosts.gpu.launch=13us" + kKnown;
  const Json before = json(command);
  EXPECT_EQ(parameter(before, "hosts.gpu.launch")["value"], 0);
  EXPECT_THAT(before["warnings"].dump(), HasSubstr("Kept as the scenario states them: hosts.gpu.launch"));
  for (const int held : {1, 3, 5})
    sweep["points"][held]["time_us"] = sweep["points"][held]["time_us"].get<double>() * 2;
  shell_.write("a.json", sweep.dump());
  const Json after = json(command);
  EXPECT_EQ(after["parameters"], before["parameters"]);
  EXPECT_NEAR(after["held_back"]["error"].get<double>(), 0.5, 0.05);
}

TEST_F(Commands, ValidateSaysWhereTheScenarioIsNotTheLogsCluster) {
  const std::string log = sample("all_reduce.log");
  shell_.write("a.log", log);
  shell_.write("staged.log", replaced(log, "/GDRDMA", ""));
  const std::string hosts = "hosts: {count: 2, gpu: H100, gpus: 2, nics: 2}\n";
  const std::string job = "jobs: [{collective: all_reduce, sizes: [8], env: {NCCL_IB_TC: 128}}]\n";
  shell_.write("c.yaml", hosts + "\nfabric:\n  type: roce\n  speed: 400G  # ASSUMED; ibstat tells\n" + job);
  const auto said = [&](const std::string& arguments) {
    return json("fabsim validate --largest 1K --scenario c.yaml " + arguments)["sweeps"][0].dump();
  };
  const std::string alike = said("a.log");
  EXPECT_THAT(alike, Not(HasSubstr("is simulated")));
  EXPECT_THAT(alike, HasSubstr("fabric.speed=400G"));
  EXPECT_THAT(alike, Not(HasSubstr("fabric.type=")));
  EXPECT_THAT(alike, HasSubstr("rows outside 1 B to 1 KiB are not used: 4"));

  shell_.write("c.yaml", hosts + "fabric: {type: infiniband, speed: 200G}\n" +
                             replaced(job, "NCCL_IB_TC: 128", "NCCL_ALGO: Ring"));
  const std::string unlike = said("staged.log --set hosts.nics=1");
  for (const char* warning :
       {"ran on roce, and is simulated on infiniband", "ran without GPUDirect",
        "ran on 2 NICs a host, and is simulated on 1", "ran at 400 Gb/s a NIC", "does not show NCCL_ALGO"})
    EXPECT_THAT(unlike, HasSubstr(warning));
}

TEST_F(Commands, ALogIsSimulatedOnTheHostsThatItNames) {
  shell_.write("a.log", sample("all_reduce.log"));
  const auto scored = [&](const std::string& names, const std::string& flags = "") {
    shell_.write("c.yaml",
                 "hosts: {names: [" + names +
                     "], gpu: H100, gpus: 2, nics: 2, overrides: [{hosts: 2, speed: 10G}]}\n"
                     "fabric: {type: roce, speed: 400G}\njobs: [{collective: all_reduce, sizes: [8]}]\n");
    return json("fabsim validate a.log --scenario c.yaml " + flags)["sweeps"][0];
  };
  // Each of two hosts sends at least the buffer's size, here through two NICs of 10 Gb/s.
  constexpr double kOnTheSlowHost = 4194304 * 8 / 20e3;
  const auto largest = [](const Json& sweep) { return sweep["points"].back()["predicted_us"].get<double>(); };
  for (const char* names : {"gpu-a, x, gpu-b", "x, GPU-B.lab.example, gpu-a.lab.example"}) {
    EXPECT_GT(largest(scored(names)), kOnTheSlowHost) << names;
    EXPECT_THAT(scored(names).dump(), Not(HasSubstr("does not name"))) << names;
  }
  EXPECT_LT(largest(scored("gpu-a, gpu-b, x")), kOnTheSlowHost / 5);
  EXPECT_LT(largest(scored("gpu-a, x, gpu-b", "--set jobs.0.hosts=0-1")), kOnTheSlowHost / 5);
  for (const char* names : {"gpu-a, x, y", "gpu-a, gpu-b.one, gpu-b.two"})
    EXPECT_THAT(scored(names).dump(), HasSubstr("does not name (gpu-b)")) << names;
  shell_.write("a.log", replaced(sample("all_reduce.log"), "gpu-b", "gpu-b.one"));
  EXPECT_THAT(scored("gpu-a, gpu-b.two, x").dump(), HasSubstr("does not name (gpu-b.one)"));
}

TEST_F(Commands, ATraceIsKnownAsOneAndHasNoTimes) {
  shell_.write("a.log", sample("all_reduce.log"));
  shell_.write("a.trace.json", R"({"format": 1, "kind": "trace", "operations": []})");
  EXPECT_THAT(json("fabsim import .")["notes"].dump(), ::testing::Not(HasSubstr("trace")));
  EXPECT_THAT(refusal("fabsim validate a.trace.json"), HasSubstr("is a trace"));
}

TEST_F(Commands, ImportReadsAFoldersLogsOnceAndNamesTheRest) {
  shell_.write("a.log", sample("all_reduce.log"));
  shell_.write("b.JSON", sample("all_gather.json"));
  const Json imported = json("fabsim import .");
  EXPECT_EQ(imported["measurements"].size(), 2);
  EXPECT_THAT(imported["notes"].dump(), HasSubstr("nothing is recognised in cluster.yaml"));
  const Json again = json("fabsim import a.log --json a.json > /dev/null; fabsim import .");
  EXPECT_EQ(again["measurements"].size(), 2);
  EXPECT_THAT(again["notes"].dump(), HasSubstr("a.log: has the same run"));
  EXPECT_THAT(refusal("mkdir empty; fabsim import empty"), HasSubstr("has no log"));
}

TEST_F(Commands, CalibrateFindsASlowSlotAndKeepsAnEarlierProfile) {
  shell_.write("bw.txt", sample("ib_write_bw.txt"));
  shell_.write("old.yaml", "version: 1\nhosts: {gpu: {model: A100, launch: 13us}}\n");
  const Json fitted = json(
      "fabsim calibrate bw.txt --set fabric.speed=200G --set hosts.pcie=gen3x16 --profile old.yaml --out "
      "new.yaml");
  // 80 Gb/s of 16 lanes at 8 GT/s, less the line code and 24 bytes for each 256.
  EXPECT_NEAR(parameter(fitted, "hosts.pcie_efficiency")["value"].get<double>(),
              80 / (128.0 * 128 / 130 * 256 / 280), 0.01);
  EXPECT_EQ(json("fabsim resolve cluster.yaml --set profile=new.yaml")["hosts"]["gpu"]["launch"], "13us");
}

TEST_F(Commands, CalibrateSaysThatThreeFlowsDoNotDetermineDcqcn) {
  shell_.write(
      "incast.yaml",
      "hosts: {count: 4, gpus: 1}\nfabric: {speed: 25G}\njobs: [{flows: [{from: 1-3, to: 0, size: 4M}]}]\n");
  const Json flows = json(
      "fabsim run incast.yaml --set hosts.nic.congestion_control.rpg_time_reset=600")["jobs"][0]["flows"];
  shell_.write("flows.json", Json{{"collective", "flows"}, {"points", flows}}.dump());
  const Json fitted = json("fabsim calibrate flows.json --scenario incast.yaml --hold-back 0");
  const Json timer = parameter(fitted, "hosts.nic.congestion_control.rpg_time_reset");
  EXPECT_NE(timer["deviation"], nullptr);
  EXPECT_EQ(timer["determined"], false);
  EXPECT_THAT(fitted["warnings"].dump(), HasSubstr("do not determine DCQCN's figures"));
}

TEST_F(Commands, ValidateScoresBandsAndChanges) {
  synthetic("a2", 2, "", 1.25);
  synthetic("a4", 4, "", 0.5);
  synthetic("b4", 4, "");
  const Json scored = json("fabsim validate .");
  EXPECT_NEAR(scored["sweeps"][0]["errors"]["below_1MiB"].get<double>(), 1 - 1 / 1.25, 1e-3);
  EXPECT_NEAR(scored["sweeps"][1]["errors"]["to_64MiB"].get<double>(), 1 / 0.5 - 1, 1e-3);
  EXPECT_EQ(scored["sweeps"][1]["errors"]["from_64MiB"], nullptr);
  EXPECT_NEAR(scored["errors"]["all"].get<double>(), 0.2, 1e-3);
  ASSERT_EQ(scored["changes"].size(), 1);
  EXPECT_EQ(scored["changes"][0]["knob"], "gpus_per_node");
  EXPECT_NEAR(scored["changes"][0]["errors"]["all"].get<double>(), 1.25 / 0.5 - 1, 1e-3);
}

TEST_F(Commands, ValidateFailsWhenAnErrorGrowsOrASweepGoes) {
  synthetic("a", 2, "");
  synthetic("b", 2, "");
  ASSERT_EQ(shell_.run("fabsim validate . --write-baseline baseline.json").exit_code, 0);
  EXPECT_EQ(shell_.run("fabsim validate . --baseline baseline.json").exit_code, 0);
  const testing::Outcome worse =
      shell_.run("fabsim validate . --baseline baseline.json --set hosts.gpu.launch=20us");
  EXPECT_EQ(worse.exit_code, 1);
  EXPECT_THAT(worse.out, HasSubstr("REGRESSION: a, below_1MiB"));
  const testing::Outcome fewer = shell_.run("fabsim validate a.json --baseline baseline.json");
  EXPECT_EQ(fewer.exit_code, 1);
  EXPECT_THAT(fewer.out, HasSubstr("b is no longer scored"));
  EXPECT_THAT(refusal("fabsim validate . --baseline a.json"), HasSubstr("is no baseline"));
}

TEST_F(Commands, ValidateListsWhatItLeavesOutAndKeepsNamesAsText) {
  Json sweep = synthetic("a", 2, "");
  sweep["id"] = "=1+\"2\"";
  shell_.write("a.json", sweep.dump());
  int count = 0;
  for (const Json& change :
       {Json{{"healthy", false}}, {{"notes", "SUSPECT: odd"}}, {{"nodes", 2}}, {{"gpu", "Voodoo"}}}) {
    Json spoilt = sweep;
    spoilt.update(change);
    shell_.write(fmt::format("b{}.json", ++count), spoilt.dump());
  }
  const Json scored = json("fabsim validate . --csv points.csv");
  EXPECT_EQ(scored["sweeps"].size(), 1);
  EXPECT_EQ(scored["left_out"].size(), 4);
  EXPECT_THAT(shell_.read("points.csv"), HasSubstr("\n\"'=1+\"\"2\"\"\",A100,1024,"));
}

TEST_F(Commands, ALogMustBeOfTheScenariosCluster) {
  const std::string log = sample("all_reduce.log");
  shell_.write("whole.log", log);
  shell_.write("tail.log", log.substr(log.find("#       size")));
  EXPECT_EQ(json("fabsim validate whole.log")["sweeps"][0]["points"].size(), 5);
  EXPECT_THAT(refusal("fabsim validate whole.log --scenario cluster.yaml"), HasSubstr("it ran on H100"));
  EXPECT_THAT(refusal("fabsim validate tail.log"), HasSubstr("give --scenario"));
  EXPECT_THAT(refusal("fabsim validate cluster.yaml whole.log"), HasSubstr("name it with --scenario"));
  EXPECT_THAT(refusal("cat cluster.yaml | fabsim diagnose --scenario /dev/stdin whole.log"),
              HasSubstr("it ran on H100, and the scenario has A100"));
  EXPECT_THAT(refusal("fabsim validate tail.log --scenario cluster.yaml"),
              HasSubstr("all_reduce on 2 ranks gives 1.000"));
  EXPECT_THAT(refusal("fabsim calibrate whole.log --out ./whole.log"), HasSubstr("would overwrite"));
}

TEST_F(Commands, AStreamOfWritesIsPredictedAtTheWiresRate) {
  shell_.write("bw.txt", sample("ib_write_bw.txt"));
  const Json points = json("fabsim validate bw.txt --set fabric.speed=100G")["sweeps"][0]["points"];
  ASSERT_EQ(points.size(), 2);
  EXPECT_NEAR(
      points[1]["predicted_us"].get<double>() / testing::wireMicroseconds(testing::kMebibyte, 100, 1024), 1,
      0.005);
}

TEST_F(Commands, WritesAreSimulatedBetweenTheHostsThatWereSwept) {
  shell_.write("bw.txt", sample("ib_write_bw.txt"));
  for (const std::string job : {"{flows: [{from: 3, to: 2, size: 1M, start: 1ms, rate: 1G}]}",
                                "{collective: all_reduce, hosts: 2-3, sizes: 8}"}) {
    shell_.write(
        "four.yaml",
        "hosts: {count: 4, gpus: 1, overrides: [{hosts: 2-3, speed: 25G}]}\nfabric: {speed: 100G}\njobs: [" +
            job + "]\n");
    const Json points = json("fabsim validate bw.txt --scenario four.yaml")["sweeps"][0]["points"];
    EXPECT_NEAR(points[1]["predicted_us"].get<double>() / testing::wireMicroseconds(testing::kMebibyte, 25),
                1, 0.005)
        << job;
  }
}

TEST_F(Commands, LargestLeavesOutLargerSizes) {
  synthetic("a", 2, "");
  EXPECT_EQ(json("fabsim validate a.json --largest 16K")["sweeps"][0]["points"].size(), 3);
  EXPECT_THAT(refusal("fabsim validate a.json --largest 8"), HasSubstr("no row of"));
  EXPECT_THAT(refusal("fabsim validate a.json --largest big"), HasSubstr("--largest"));
}

TEST_F(Commands, RefitRewritesTheCatalogueAndLeavesEachClusterOut) {
  const auto leftOut = [&](double slowness_of_a) {
    synthetic("a", 2, "", slowness_of_a);
    const testing::Outcome outcome = shell_.run(
        "mkdir -p folds && cp \"$SOURCE/scenarios/catalogue/gpus.yaml\" . && "
        "fabsim refit a.json b.json --catalogue gpus.yaml --leave-out folds --rounds 1");
    EXPECT_EQ(outcome.exit_code, 0) << outcome.err;
    return json("fabsim validate a.json b.json --profiles folds")["sweeps"];
  };
  const auto first = [](const Json& sweep, const char* key) { return sweep["points"][0][key].get<double>(); };
  synthetic("b", 2, "", 1.15);
  const Json sweeps = leftOut(0.85);
  // Each cluster is predicted by the other alone.
  for (const int cluster : {0, 1})
    EXPECT_NEAR(first(sweeps[cluster], "predicted_us") / first(sweeps[1 - cluster], "measured_us"), 1, 0.1);
  EXPECT_EQ(first(leftOut(1.3)[0], "predicted_us"), first(sweeps[0], "predicted_us"));

  const std::string catalogue = shell_.read("gpus.yaml");
  const auto entryOf = [&](const std::string& model) {
    const std::size_t at = catalogue.find("\n" + model + ":");
    return catalogue.substr(at, catalogue.find("\n\n", at) - at);
  };
  EXPECT_THAT(entryOf("A100"),
              ::testing::ContainsRegex("gpu.launch: .[0-9.]+us, H100's times a factor that is fitted"));
  EXPECT_THAT(entryOf("H100"), HasSubstr("gpu.launch: [5.00us, measured]"));
  // 48.9 GB/s at 1,980 MHz, for 1,410.
  EXPECT_THAT(entryOf("A100"), HasSubstr("gpu.local_GBps: [34.8, H100's times the ratio of their clocks]"));
  EXPECT_THAT(entryOf("B200"), HasSubstr("gpu.launch: [5.00us, H100's times a factor that is assumed]"));
}

// Times that follow the formula exactly, which the simulator's do not.
TEST_F(Commands, ValidateScoresEachKindAndThePlainFormula) {
  for (const auto& [name, collective, bus_factor] :
       {std::tuple("a", "all_reduce", 1.5), {"b", "all_reduce", 1.5}, {"c", "all_gather", 0.75}}) {
    Json sweep{{"cluster_group", name}, {"collective", collective}, {"gpu", "A100"}, {"nodes", 1},
               {"gpus_per_node", 4},    {"intra_node", "nvswitch"}};
    for (int bytes = 1024; bytes <= 64 << 20; bytes *= 16)
      sweep["points"].push_back({{"bytes", bytes}, {"time_us", 20 + bus_factor * bytes / 200e3}});
    shell_.write(std::string(name) + ".json", sweep.dump());
  }
  const Json scores = json("fabsim validate a.json b.json c.json");
  EXPECT_LT(scores["formula_errors"]["all"].get<double>(), 0.01);
  ASSERT_EQ(scores["kinds"].size(), 2);
  EXPECT_EQ(scores["kinds"][0]["kind"], "all_gather");
  EXPECT_EQ(scores["kinds"][0]["errors"], scores["sweeps"][2]["errors"]);
  EXPECT_EQ(scores["kinds"][1]["sweeps"], 2);
  EXPECT_TRUE(json("fabsim validate a.json")["formula_errors"].is_null());
}

TEST_F(Commands, ACallThatIsTimedSinglyWaitsForItsCpu) {
  Json sweep = synthetic("a", 2, "");
  const auto predicted = [&](const std::string& enqueue) {
    return json("fabsim validate a.json --set hosts.gpu.enqueue=" +
                enqueue)["sweeps"][0]["points"][0]["predicted_us"]
        .get<double>();
  };
  const double back_to_back = predicted("3us");
  sweep["timed_singly"] = true;
  shell_.write("a.json", sweep.dump());
  EXPECT_NEAR(predicted("3us"), back_to_back + 3, 0.01);
  EXPECT_NEAR(predicted("50us"), back_to_back + 50, 0.01);
}

TEST_F(Commands, AProfileComesBetweenTheCatalogueAndTheFile) {
  shell_.write("p.yaml", "version: 1\nhosts: {gpu: {model: A100, launch: 1us, ll: {step: 2us, hop: 3us}}}\n");
  shell_.write("s.yaml",
               "profile: p.yaml\nhosts: {count: 1, gpu: {ll: {step: 4us, hop: 5us}}}\nfabric: {speed: 200G}\n"
               "jobs: [{collective: all_reduce, sizes: 8}]\n");
  const Json gpu = json("fabsim resolve s.yaml --set hosts.gpu.ll.hop=6us")["hosts"]["gpu"];
  EXPECT_EQ(gpu["nvlinks"], 12);
  EXPECT_EQ(gpu["launch"], "1us");
  EXPECT_EQ(gpu["ll"]["step"], "4us");
  EXPECT_EQ(gpu["ll"]["hop"], "6us");
  EXPECT_EQ(json("fabsim resolve cluster.yaml --set profile=p.yaml")["hosts"]["gpu"]["launch"], "1us");
  EXPECT_THAT(refusal("fabsim resolve s.yaml --set hosts.gpu=H100"),
              HasSubstr("the profile was fitted to A100"));
  shell_.write("p.yaml", "version: 2\n");
  EXPECT_THAT(refusal("fabsim resolve s.yaml"), HasSubstr("p.yaml:1: version"));
  shell_.write("p.yaml", "version: 1\nseed: 4\n");
  EXPECT_THAT(refusal("fabsim resolve s.yaml"), HasSubstr("p.yaml:2: seed: a profile holds only"));
}

TEST(Import, StopsReadingAtTheLimitOfLines) {
  const testing::Outcome outcome = testing::Shell().run("yes | fabsim import -");
  EXPECT_EQ(outcome.exit_code, 2);
  EXPECT_THAT(outcome.err, HasSubstr("over the limit of 2000000 lines"));
}

}  // namespace
}  // namespace fabsim::calibration

// Scores `fabsim diagnose` from times alone: on real sweeps, or on injected faults.
// docs/guides/diagnose.md has the scores. The method was developed on the seeds 1 to 38 and the losses among
// 1001 to 1171, so score it on others.
#include "analysis/diagnose/diagnosis.hpp"

#include <fmt/format.h>

#include <cmath>

#include "calibration/predict/case.hpp"
#include "scenarios/format/spelling.hpp"
#include "scenarios/import/import.hpp"
#include "sim/parallel.hpp"
#include "tests/bench/injected_faults.hpp"

namespace fabsim::testing {
namespace {

using diagnosis::Verdict;
using importer::Sweep;

// Model-labelled, from each file's `cause`.
const std::map<std::string, std::string> kRealCauses{
    {"a100pcie-2x1-ib200-allreduce-gdr-off", "gpudirect-off"},
    {"azure-aks-a100-2x8-ipoib-allreduce", "sockets"},
    {"issue293-a100pcie-2x1-ib200-allreduce-gdr-cross-socket", "far-nic"},
    {"issue293-a100pcie-2x1-ib200-allreduce-nps4-no-gdr", "gpudirect-off"},
    {"mit-b200-2x1-ib400-sendrecv-iommu", "pcie-cap"}};

struct Tally {
  int runs = 0, first = 0, first_three = 0, named = 0, doubtful = 0, slow = 0, tied = 0;
  int right_when_named = 0, right_when_tied = 0;

  void add(const diagnosis::Run& run, std::size_t place) {
    ++runs;
    first += place == 1 ? 1 : 0;
    first_three += place >= 1 && place <= 3 ? 1 : 0;
    doubtful += run.verdict == Verdict::Doubtful ? 1 : 0;
    slow += run.verdict == Verdict::Slow ? 1 : 0;
    if (run.causes.empty()) return;
    (run.causes.front().tied ? tied : named) += 1;
    if (run.causes.front().tied) {
      right_when_tied += place > 0 && run.causes[place - 1].tied ? 1 : 0;
    } else {
      right_when_named += place == 1 ? 1 : 0;
    }
  }
};

class Score {
 public:
  explicit Score(diagnosis::Simulations& simulations) : simulations_(simulations) {}

  diagnosis::Run diagnose(const Sweep& sweep, bool causes) {
    return diagnosis::diagnose(
               {sweep}, {},
               {.threads = sim::availableThreads(), .causes = causes, .simulations = &simulations_})
        .runs.at(0);
  }

  // A run without a `cause` is not searched for one.
  void add(const Sweep& sweep, const std::string& row, const std::string& cause,
           const std::string& about = "") {
    const diagnosis::Run run = diagnose(sweep, !cause.empty());
    std::size_t place = 0;
    std::string ranking;
    for (std::size_t i = 0; i < run.causes.size(); ++i) {
      if (run.causes[i].id == cause) place = i + 1;
      if (i < 3 || i + 1 == place)
        ranking += fmt::format(" {} {:.2f}", run.causes[i].id, run.causes[i].weight);
    }
    fmt::print("{}: {} {:.2f}", sweep.id, nameOf(run.verdict), run.bands[run.deciding].slowdown);
    if (!cause.empty())
      fmt::print("; {} is {} of{}", cause, place == 0 ? "none" : std::to_string(place), ranking);
    fmt::print("{}\n", about);
    std::fflush(stdout);
    rows_[row].add(run, place);
    if (!cause.empty()) faults_.add(run, place);
  }

  // Whether at least this share of the faults was among the first three.
  bool print(double target) const {
    const auto print_row = [](const std::string& name, const Tally& tally) {
      fmt::print("{:<16}{:>6}{:>6}{:>10}{:>7}{:>13}\n", name, tally.runs, tally.slow, tally.doubtful,
                 tally.first, tally.first_three);
    };
    fmt::print("\n{:<16}{:>6}{:>6}{:>10}{:>7}{:>13}\n", "", "runs", "slow", "doubtful", "first",
               "first three");
    for (const auto& [name, tally] : rows_) print_row(name, tally);
    print_row("all faults", faults_);
    fmt::print(
        "One cause was named {} times, {} rightly. A tie was named {} times, {} with the true cause in it.\n",
        faults_.named, faults_.right_when_named, faults_.tied, faults_.right_when_tied);
    return faults_.first_three >= target * faults_.runs;
  }

 private:
  diagnosis::Simulations& simulations_;
  std::map<std::string, Tally> rows_;
  Tally faults_;
};

// Its operator believes in the machines of its cluster's first healthy sweep between hosts, or else in what
// it says itself. It loses whatever would give its fault away.
Sweep withScenario(Sweep sweep, const std::vector<Sweep>& all) {
  const auto twin = std::find_if(all.begin(), all.end(), [&](const Sweep& each) {
    return each.cluster == sweep.cluster && each.healthy == true && each.nodes == sweep.nodes;
  });
  const bool has_twin = sweep.healthy == false && twin != all.end();
  std::vector<std::string> assumed;
  sweep.scenario = calibration::clusterOf(has_twin ? *twin : sweep, {}, assumed);
  if (has_twin && twin->env.contains("NCCL_NET_GDR_LEVEL"))
    sweep.env.insert(*twin->env.find("NCCL_NET_GDR_LEVEL"));
  // They name devices that such a scenario lacks.
  for (const char* name : {"NCCL_IB_HCA", "NCCL_IB_GID_INDEX", "NCCL_SOCKET_IFNAME"}) sweep.env.erase(name);
  Settings variables;
  for (const auto& [name, value] : sweep.env)
    variables.push_back(fmt::format("jobs.0.env.{}={}", name, yamlText(value)));
  sweep.scenario = FixedScenario(sweep.scenario, sweep.id, variables).fileWith({});
  sweep.env.clear();
  sweep.fabric.clear();
  sweep.gpudirect.reset();
  sweep.nic_gbps.reset();
  return sweep;
}

// Those that the accuracy gate cannot use either are left out.
std::vector<Sweep> realSweeps(const std::string& folder) {
  const std::vector<Sweep> all = importer::importFiles({folder}).sweeps;
  std::vector<Sweep> usable;
  for (const Sweep& sweep : all) {
    try {
      if (sweep.notes.find("SUSPECT") == std::string::npos) usable.push_back(withScenario(sweep, all));
    } catch (const InputError& error) {
      fmt::print(stderr, "left out: {}: {}\n", sweep.id, error.what());
    }
  }
  return usable;
}

bool scoreReal(const std::vector<Sweep>& sweeps) {
  diagnosis::Simulations simulations;
  Score score(simulations);
  for (const Sweep& sweep : sweeps) {
    const auto cause = kRealCauses.find(sweep.id);
    if (cause != kRealCauses.end()) {
      score.add(sweep, cause->second, cause->second);
    } else {
      score.add(sweep, sweep.healthy == true ? "healthy" : "cause unknown", "");
    }
  }
  return score.print(1);
}

// Of jobs like the injected ones: between hosts, up to large sizes, a process for each GPU, and no SHARP.
ModelErrors modelErrors(const std::vector<Sweep>& sweeps, Score& score) {
  ModelErrors errors;
  for (const Sweep& sweep : sweeps) {
    if (sweep.healthy != true || sweep.nodes < 2 || sweep.gpus_per_process > 1 || sweep.sharp == true ||
        sweep.rows.back().bytes < (64 << 20))
      continue;
    const diagnosis::Run run = score.diagnose(sweep, false);
    ModelError& error = errors[sweep.cluster].emplace_back();
    for (std::size_t i = 0; i < run.compared.size(); ++i)
      error[run.compared[i].bytes] = run.compared[i].time_us / run.expected[i].time_us;
  }
  if (errors.empty()) throw InputError("no healthy sweep between hosts shows the model's error");
  return errors;
}

bool scoreInjected(const std::vector<Sweep>& sweeps, int first, int last) {
  diagnosis::Simulations simulations;
  Score score(simulations);
  const ModelErrors errors = modelErrors(sweeps, score);
  // Every other seed also gives a healthy run.
  std::vector<std::pair<int, bool>> wanted;
  for (int seed = first; seed <= last; ++seed) {
    wanted.emplace_back(seed, true);
    if (seed % 2 == 0) wanted.emplace_back(seed, false);
  }
  std::vector<Injection> injections(wanted.size());
  sim::forEachRun(wanted.size(), sim::availableThreads(),
                  [&](std::size_t i) { injections[i] = inject(wanted[i].first, wanted[i].second, errors); });
  for (const Injection& each : injections) {
    score.add(
        each.sweep, each.cause.empty() ? "healthy" : each.cause, each.cause,
        fmt::format("; truly {:.2f} on {} {}", each.slowdown, each.cluster, fmt::join(each.fault, " ")));
  }
  const bool met = score.print(0.9);
  fmt::print("\nWith an error that grows with the fault:\n");
  Score harsher(simulations);
  for (const Injection& each : injections) {
    if (!each.cause.empty()) harsher.add(each.scaled, each.cause, each.cause);
  }
  harsher.print(0.9);
  return met;
}

}  // namespace
}  // namespace fabsim::testing

int main(int argc, char** argv) {
  using namespace fabsim::testing;
  if (argc != 2 && argc != 4) {
    fmt::print(stderr, "usage: fabsim_diagnosis MEASUREMENTS [FIRST_SEED LAST_SEED]\n");
    return 2;
  }
  try {
    const std::vector<Sweep> sweeps = realSweeps(argv[1]);
    return (argc == 2 ? scoreReal(sweeps) : scoreInjected(sweeps, std::stoi(argv[2]), std::stoi(argv[3])))
               ? 0
               : 1;
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 2;
  }
}

#pragma once

#include "models/shortcuts/precision.hpp"
#include "models/shortcuts/trial.hpp"
#include "models/simulation/demands.hpp"
#include "sim/result_cache.hpp"

namespace fabsim {

// With what it costs packet by packet. A shorter plan keeps the costs of the one that it is to tell of.
struct TrialPlan : SimulationPlan {
  Effort effort{};          // of one iteration
  double budgets = 0;       // of all
  bool affordable = false;  // so bursts give way to single packets at the first doubt
};

struct Question {
  enum class Of {
    Present,  // the pace of the iterations, whatever is to drift or change
    Whole,    // their mean
    Endless,  // that, and the mean of more
  };
  std::int64_t iterations = 0;
  Of of = Of::Whole;
};

// Either ends all the trials of a plan, and so is thrown.
struct Interrupted {};
struct BurstsTooLarge {
  bool slowed_down = false;  // congestion control acted
};

// Runs a scenario's trials from any number of threads, and remembers them: large sizes differ only in how
// often they repeat. What is remembered is what a new simulation would give, so no size depends on another.
class Trials {
 public:
  Trials(const Cluster& built, const RunOptions& chosen, Simulator& shared)
      : cluster(built), options(chosen), simulator(shared) {}

  const Cluster& cluster;
  const RunOptions& options;
  Simulator& simulator;
  const Scenario& scenario = cluster.scenario();
  const CollectiveJob* const job = std::get_if<CollectiveJob>(&scenario.jobs.front().work);  // or null
  const int iterations = job != nullptr ? job->iterations : 1;
  const std::vector<Bytes> sizes = job != nullptr ? job->sizes : std::vector{Bytes(1)};
  // Each rank needs data from every other of its group.
  const bool coupled = job != nullptr && !hasRoot(job->collective) &&
                       job->collective != Collective::SendRecv && job->shares.matrix.empty();
  const Precision precision = precisionOf(cluster, options);
  const MemoryDemand memory{cluster, options};

  TrialPlan withCosts(SimulationPlan plan) const;
  Trial run(const TrialPlan& plan, const Question& question);

 private:
  using Key = std::tuple<std::size_t, Bytes, int, Repetition, bool, Question::Of>;

  std::optional<Trial> recall(const TrialPlan& plan, const Question& question);

  std::mutex mutex_;
  ResultCache<std::pair<Key, std::int64_t>, std::optional<Trial>> remembered_;  // by the iterations too
  std::map<Key, Trial> open_ended_;  // that had seen enough before their end
};

}  // namespace fabsim

#pragma once

#include <map>
#include <mutex>

#include "models/shortcuts/precision.hpp"
#include "models/shortcuts/steady_state.hpp"
#include "sim/result_cache.hpp"

namespace fabsim {

struct TrialPlan : SimulationPlan {
  BurstLimits limits{};
  bool affordable = false;  // the whole job is, packet by packet
};

// Runs a scenario's trials from any number of threads, and remembers them: large sizes differ only in how
// often they repeat. What is remembered is what a new simulation would give, so no size depends on another.
class Trials {
 public:
  Trials(const Cluster& cluster, const RunOptions& options, Simulator& simulator, const Precision& precision)
      : cluster_(cluster), options_(options), simulator_(simulator), precision_(precision) {}

  const Cluster& cluster() const { return cluster_; }
  const CollectiveJob* job() const {
    return std::get_if<CollectiveJob>(&cluster_.scenario().jobs.front().work);
  }  // null for flows
  const Precision& precision() const { return precision_; }

  // Nothing if it was interrupted.
  std::optional<Trial> run(const TrialPlan& plan, const Question& question);

 private:
  using Key = std::tuple<std::size_t, Bytes, int, Repetition, bool, bool, bool, Question::Of>;

  std::optional<Trial> simulate(const TrialPlan& plan, const Question& question);

  const Cluster& cluster_;
  const RunOptions& options_;
  Simulator& simulator_;
  Precision precision_;
  std::mutex mutex_;
  ResultCache<std::pair<Key, std::int64_t>, std::optional<Trial>> remembered_;  // by the iterations too
  std::map<Key, Trial> open_ended_;  // that had seen enough before their end
};

}  // namespace fabsim

#pragma once

#include <map>
#include <memory>

#include "analysis/diagnose/diagnosis.hpp"
#include "analysis/diagnose/likelihood.hpp"
#include "calibration/predict/predict.hpp"
#include "models/evaluate/evaluator.hpp"
#include "models/nccl/operation.hpp"
#include "scenarios/variants/fixed_scenario.hpp"

namespace fabsim::diagnosis {

// A variable that the log shows and the scenario lacks, or has otherwise.
struct LoggedVariable {
  std::string name, value;
  std::string undo;  // the setting that gives the scenario's again
};

// A measured run with its scenario, whose defaults hold so that none repairs a what-if.
struct Subject {
  Subject(const calibration::Case& given, const calibration::Setup& setup, Simulations& shared,
          const calibration::Effort& effort);

  calibration::Case compared;  // with only the observations that are compared
  FixedScenario baseline;
  Scenario scenario;
  Simulations& simulations;
  std::unique_ptr<Evaluator> evaluator;
  const std::atomic<bool>* interrupt;
  Curve every_size;   // ascending, spikes included
  Curve measured;     // of those observations, by size
  std::string stall;  // a size that waited as if for a retransmission, in words
  bool calibrated = false;
  bool topology_assumed = false;
  bool lists_nics = false;
  int host_overrides = 0, fabric_overrides = 0;
  std::vector<std::string> settings;  // that made it of the user's scenario
  std::vector<LoggedVariable> variables;
  std::vector<std::string> notes;  // where the log and the scenario differ

  const importer::Sweep& sweep() const { return compared.sweep; }

  ModelError modelError() const { return {sweep(), calibrated}; }

  // Null for flows and writes.
  const CollectiveJob* job() const { return std::get_if<CollectiveJob>(&scenario.jobs.front().work); }
};

// What one simulation may cost, in the seconds of models/shortcuts/cost.hpp.
struct Budget {
  double messages = 0, packets = 0;
};

inline constexpr Budget kCauseBudget{0.02, 0.02}, kExpectedBudget{1, 0.5};

// A subject's scenario with some keys changed. It loads and simulates only when asked.
// Everything here throws InputError if the scenario is refused or its job fails.
class WhatIf {
 public:
  WhatIf(const Subject& subject, Settings settings, Budget budget = kCauseBudget);

  // At the subject's measured sizes, passing over congestion.
  CurvePoint at(std::size_t index);
  Curve curve();

  // With packets where there was congestion, as `fabsim run` does it.
  Curve carefulCurve();

  const Cluster& cluster() { return own().cluster; }

 private:
  struct Loaded {
    Loaded(Scenario given, std::string forced);

    Scenario scenario;
    Cluster cluster;
    std::string name;
    bool needs_packets = false;
  };

  Loaded& own();
  CurvePoint remembered(std::size_t index, Fidelity fidelity);
  CurvePoint withinBudget(std::int64_t bytes, Fidelity fidelity);
  CurvePoint simulate(Loaded& variant, Bytes size, Fidelity fidelity);
  double costOf(const Loaded& variant, Bytes size, bool packets) const;
  Loaded& choosingAlike(const nccl::Operation& whole, Bytes small, Bytes large);
  const Curve& withoutNccl();

  const Subject& subject_;
  Settings settings_;
  Budget budget_;
  std::string question_;  // what all its simulations have in common
  Curve without_nccl_;
  std::unique_ptr<Loaded> own_;
  std::map<std::pair<nccl::Algorithm, nccl::Protocol>, std::unique_ptr<Loaded>> forced_;
};

}  // namespace fabsim::diagnosis

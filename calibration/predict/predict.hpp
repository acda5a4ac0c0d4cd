#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "calibration/predict/case.hpp"
#include "calibration/ranges/uncertainty.hpp"
#include "models/evaluate/evaluator.hpp"
#include "models/nccl/algorithm.hpp"

namespace fabsim::calibration {

// The scenario keys that a fit may move. The arithmetic of the wire is never among them.

// What a simulation of one size went through.
struct Route {
  bool flows = false, network = false, sockets = false, nvlink = false;
  bool many_gpus = false;  // of a host
  bool brief = false;      // within twice the time that the CPU takes to enqueue it
  bool lengthy = false;    // so that a launch is under a hundredth of it
  bool congested = false;  // some sender was told to slow down
  nccl::Algorithm algorithm = nccl::Algorithm::Ring;
  nccl::Protocol protocol = nccl::Protocol::Simple;
};

struct Parameter {
  // A delay is in microseconds. Time grows with a delay or a period, and falls with a rate or a step.
  enum class Kind { Delay, Rate, WholePeriod, WholeStep };

  std::string_view key;
  Kind kind = Kind::Delay;
  double least = 0, most = 0;
  bool (*matters)(const Route&) = nullptr;  // false where it cannot change the time, which saves simulations

  // How the catalogue's generations of GPU differ in it.
  enum class Tie {
    Same,
    Clock,    // a rate that follows the clock of their multiprocessors
    Waiting,  // by one factor that each generation has for all such delays
    Own,      // each by itself
    Link,     // likewise, but within a few percent of one share of NVLink's rate on the wire
    Share,    // likewise, of a link's rate
  };

  // The catalogue's fit starts from this for H100, unless that has a measured figure. 0 if it is not fitted.
  double usual = 0;
  Tie tie = Tie::Same;

  // In which the time is nearly linear. It is its own inverse.
  double costOf(double value) const {
    return kind == Kind::Delay || kind == Kind::WholePeriod ? value : 1 / value;
  }

  // Flows' times jump about with DCQCN's figures, so slopes say neither where the best value is nor how sure.
  bool isErratic() const { return kind == Kind::WholePeriod || kind == Kind::WholeStep; }

  bool isOfLink() const { return tie == Tie::Link || tie == Tie::Share; }

  // As a scenario spells it, to so many significant digits.
  std::string spell(double value, int digits) const;
};

std::span<const Parameter> parameters();

using Figures = std::map<const Parameter*, double>;

struct Effort {
  int threads = 1;
  int rounds = 3;  // of a fit
  std::function<void(const std::string&)> on_progress{};
  const std::atomic<bool>* interrupt = nullptr;  // once it is set, the work throws RunInterrupted

  // What each simulation or flow of a run is exposed to. Without it, as in a fit, predictions have no ranges.
  using Assess = std::function<std::vector<Uncertainty>(const Cluster&, const RunResult&, const Figures&,
                                                        const std::string& measured)>;
  Assess assess{};

  RunOptions runOptions() const;
};

struct Prediction {
  double time_us = 0;
  Route route;
  double error = 0;  // of its simulation's shortcuts, as a share
  Uncertainty uncertainty{};
};

// A smaller measured size is simulated as this.
Bytes leastSizeOf(const CollectiveJob& job);

struct Question {
  const Case* of = nullptr;
  std::vector<Observation> observations;
  Figures figures;         // in place of the scenario's
  std::string measured{};  // the sizes that those were fitted to, as a profile records them
};

using OnAnswer = std::function<void(std::size_t question, const std::vector<Prediction>&)>;

// One answer for each observation of each question. Throws InputError if a simulated job fails. `on_answer`
// gets each question's as soon as those before it are known, one call at a time.
std::vector<std::vector<Prediction>> predict(const std::vector<Question>& questions, const Effort& effort,
                                             const OnAnswer& on_answer = {});

}  // namespace fabsim::calibration

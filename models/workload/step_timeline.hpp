#pragma once

#include <limits>
#include <optional>
#include <span>
#include "models/workload/step_record.hpp"
#include "scenarios/step.hpp"

namespace fabsim {

// Says how long calls take. Communicators are numbered through all the steps that are played together.
class Pacing {
 public:
  static constexpr int kIdle = -1;
  static constexpr Time kNoChange{std::numeric_limits<std::int64_t>::max()};

  struct Pace {
    Time whole;    // that the call would take, if all stayed as it is
    Time stall{};  // if any, it makes no progress for so long, and is then asked about again
  };

  virtual ~Pacing() = default;

  // `running` has each communicator's call, or kIdle. This is asked when the call begins, when a neighbour's
  // begins or ends, and at each change.
  virtual Pace paceOf(int communicator, std::span<const int> running, Time now) = 0;
  virtual void onEnd(int communicator, Time now) = 0;

  virtual int channelsOf(int communicator, int call) const = 0;

  // The share of a send that can be made before its receiver has launched it.
  virtual double headStartOf(int /*communicator*/, int /*call*/) const { return 0; }
  virtual std::span<const int> neighboursOf(int /*communicator*/) const { return {}; }
  virtual Time nextChange(Time /*after*/) const { return kNoChange; }
};

struct PlayedStep {
  const TrainingStep* step = nullptr;
  Time start{};
};

struct Timeline {
  StepRecord record;                         // of the first step, without its choices
  std::vector<std::int64_t> rounds;          // that each of the others finished
  std::vector<std::optional<Time>> periods;  // of those rounds
};

// Follows each role's tasks until the first step has finished, while the others repeat. A role goes at the
// pace of its slowest rank, and a call begins when all its roles have launched it. Nothing if tasks wait for
// each other in a cycle.
std::optional<Timeline> playSteps(std::span<const PlayedStep> steps, Pacing& pacing);

}  // namespace fabsim

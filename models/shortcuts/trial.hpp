#pragma once

#include <cmath>

#include "models/simulation/result.hpp"
#include "models/workload/period.hpp"

namespace fabsim {

struct Counts {
  Time time;
  Counters total;
  std::vector<PortCounter> ports;
  double slowness = 0;  // of congestion control: the sum of its rates' inverses
};

// The mean of some iterations, most of which may not have been simulated.
struct Estimate {
  Finishes period;

  // Why it may be wrong, and by what share.
  double noise = 0;
  double lead = 0;   // ranks that still run ahead of the slowest will be held to its pace, sooner or later
  double drift = 0;  // rates that still fall may come to bind

  double presentError() const { return std::hypot(noise, lead); }
  double error() const { return std::hypot(noise, lead, drift); }
};

// One simulation, with what it takes to continue it.
struct Trial {
  SimulationResult result;
  std::vector<Finishes> ends{};  // the start, and the end of each iteration
  int first_steady = 0;          // of the iterations; those before it were the warm-up
  double drift = 0;              // of the rates that congestion control allows, in an iteration, as a share
  Time last_change{};            // of the traffic or the fabric, at the latest
  bool repeats_exactly = false;
  bool disturbed = false;  // the traffic or the fabric changed in its last iteration
  Counts warm_up{};
  bool outran_bursts = false;

  int seen() const { return static_cast<int>(ends.size()) - 1; }

  // Of the steady iterations: their mean, and their standard deviation as a share of it, or else a guess.
  Estimate steadyPeriod() const;
  double spread(int skipped = 0) const;

  // Of so many iterations after the `untimed`, if the rest go on as the steady ones.
  Estimate meanOver(std::int64_t iterations, std::int64_t untimed = 0) const;

  // Its result, with the counters continued at their steady rate over so many more iterations.
  SimulationResult continued(std::int64_t skipped) const;
};

// The standard deviation that luck gives a time, as a share of it, where no repeats show it.
double luckOf(const Observations& observed,
              std::initializer_list<Delay> delays = {Delay::Queues, Delay::Pauses, Delay::RateControl,
                                                     Delay::Recovery});

// By what share bursts may have changed a time, apart from that.
double errorOfBursts(const Observations& observed);

// Whether congestion control already holds the job back.
bool ratesBind(const Observations& observed);

// Errors have causes of their own, and so add up in squares.
inline void addError(double& error, double more) { error = std::hypot(error, more); }

// Gives the point another time, which adds so much to its error.
void setTime(SimulationResult& result, Time time, double error);

inline constexpr std::array kSetbacks{&Setbacks::retransmits, &Setbacks::timeouts, &Setbacks::cnps,
                                      &Setbacks::nacks, &Setbacks::window_cuts};

// Multiplies what was counted since `earlier`: what was sent, and the signs of congestion.
void multiplyCounters(SimulationResult& result, double traffic, double congestion,
                      const Counts& earlier = {});

}  // namespace fabsim

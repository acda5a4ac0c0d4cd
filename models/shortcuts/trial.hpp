#pragma once

#include <cmath>

#include "models/simulation/result.hpp"
#include "models/workload/period.hpp"

namespace fabsim {

// What a network had counted by some time, or between two.
struct Counts {
  Time time;
  Counters total;
  std::vector<PortCounter> ports;
};

inline Counts countsOf(const SimulationResult& result) {
  return {result.observed.elapsed, result.observed.counters, result.telemetry.counters};
}
Counts since(const Counts& earlier, Counts later);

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
  Counts steady{};         // since `first_steady`
  bool outran_bursts = false;

  int seen() const { return static_cast<int>(ends.size()) - 1; }
  bool holds() const { return !outran_bursts && !result.observed.failure; }

  // Of the steady iterations: their mean, and their standard deviation as a share of it, or else a guess.
  Estimate steadyPeriod() const;
  double spread() const;

  // Of so many iterations after the `untimed`, if the rest go on as the steady ones.
  Estimate meanOver(std::int64_t iterations, std::int64_t untimed = 0) const;
};

// A size's result, by one choice of bursts and rails.
struct Answer {
  SimulationResult result;
  bool outran_bursts = false;
  double spread = 0;  // of the iterations
};

// Whether each rank of the first job needs data from every other.
bool isCoupled(const Scenario& scenario);

// Gives the point another time, which adds so much to its error.
void setTime(SimulationResult& result, Time time, double error);

// The standard deviation that luck gives a time, as a share of it, where no repeats show it.
double luckOf(const Observations& observed);

// By what share bursts may have changed a time, apart from that.
double errorOfBursts(const Observations& observed);

// Whether congestion control already holds the job back.
bool ratesBind(const Observations& observed);

// The part of the luck that lasts from one iteration to the next, since rates do.
double lastingLuckOf(const Observations& observed);

// The trial's result, with its counters continued at their steady rate over `skipped`.
SimulationResult continued(const Trial& trial, Time skipped);

// Those of what was sent, and the signs of congestion.
void multiplyCounters(SimulationResult& result, double traffic, double congestion);

}  // namespace fabsim

#pragma once

#include <string>
#include <vector>

#include "models/observe/survey.hpp"
#include "models/topology/topology.hpp"

// What single ports saw. It is only gathered on request, and changes no result.
namespace fabsim {

class Network;

struct PortCounter {
  PortRef port;
  std::string name;
  std::int64_t value = 0;
  bool of_traffic = false;  // it counts what was sent, and not a sign of congestion

  bool operator==(const PortCounter&) const = default;
};

// One port in the interval that ends at `time`.
struct PortSample {
  Time time;
  PortRef port;
  Rate sent;  // on the wire
  Bytes backlog;
  double blocked_share = 0;

  bool operator==(const PortSample&) const = default;
};

struct Telemetry {
  std::vector<PortCounter> counters;  // those that are not zero
  std::vector<PortSample> series;     // of ports that were not idle
  bool series_cut = false;
  Survey survey;

  bool operator==(const Telemetry&) const = default;
};

// Before the run, and after it.
void startCounting(Network& network);
std::vector<PortCounter> readPortCounters(Network& network);

class Sampler {
 public:
  static constexpr std::size_t kMostSamples = 1'000'000;

  Sampler(Network& network, Time interval, Telemetry& telemetry);

  // Between windows, so a sample may be a window late. An interval in which nothing happens joins the next.
  void sampleIfDue();
  void sample();

 private:
  struct Totals {
    PortRef port;
    std::int64_t wire_bytes = 0;
    Time blocked{};
    bool active = false;
  };

  Network& network_;
  Time interval_, last_, due_;
  std::vector<Totals> totals_;
  Telemetry& telemetry_;
};

}  // namespace fabsim

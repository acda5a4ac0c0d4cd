#pragma once

#include <cstdint>
#include <vector>

#include "models/topology/topology.hpp"

// A picture of one simulation, of bounded size. Unlike counters and series it rules out no shortcut: it shows
// whatever was simulated.
namespace fabsim {

class Network;

// One direction of a link, by the port that sends.
struct LinkUse {
  float load = 0, blocked = 0;  // shares of the time
  Bytes peak_backlog;           // of the samples
  std::int64_t lost = 0;        // frames: on the link, or dropped on arrival
  std::int64_t marks = 0;

  bool operator==(const LinkUse&) const = default;
};

struct LinkHistory {
  std::size_t link = 0;
  std::vector<float> load, blocked;  // in the interval up to each of the survey's times
  std::vector<Bytes> backlog;        // at that time

  bool operator==(const LinkHistory&) const = default;
};

struct Survey {
  std::vector<LinkUse> links;  // in the order of Topology::forEachCabledPort
  std::vector<Time> times;
  std::vector<LinkHistory> histories;  // of the busiest, most blocked and most backlogged links

  bool operator==(const Survey&) const = default;
};

// Samples every port, ever more rarely, so that a simulation of any length leaves about as many samples.
class Surveyor {
 public:
  explicit Surveyor(Network& network);

  // Between windows.
  void sampleIfDue();
  Survey finish();

 private:
  struct Reading {
    float sending_us = 0, blocked_us = 0;  // since the start
    float backlog_bytes = 0;
  };
  struct Snapshot {
    Time time;
    std::vector<Reading> readings;
  };

  void sample();
  void dropEveryOther();
  LinkUse useOf(std::size_t link) const;
  LinkHistory historyOf(std::size_t link) const;

  Network& network_;
  std::vector<PortRef> ports_;
  std::vector<Bytes> peaks_;
  std::vector<Snapshot> snapshots_;
  std::size_t most_snapshots_ = 0;
  Time interval_ = microseconds(1), due_ = interval_;
};

}  // namespace fabsim

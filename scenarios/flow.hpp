#pragma once

#include "scenarios/host.hpp"
#include "scenarios/transport.hpp"

namespace fabsim {

struct Flow {
  NicRef from, to;
  Bytes size;
  int traffic_class = 0;
  int qps = 1;
  Time start;
  std::optional<Rate> rate;   // payload, shared evenly by the queue pairs
  std::optional<Time> every;  // background only
  int entry = 0;              // its index in the job's `flows` list
  Transport transport;
  std::optional<int> gpu{};  // whose memory both ends use; absent: the host's

  bool operator==(const Flow&) const = default;
};

struct FlowsJob {
  std::vector<Flow> flows;

  bool operator==(const FlowsJob&) const = default;
};

}  // namespace fabsim

#pragma once

#include <optional>
#include <string>
#include <vector>
#include "models/cluster/counters.hpp"
#include "models/topology/topology.hpp"
#include "models/workload/critical_path.hpp"
#include "models/workload/job_result.hpp"
#include "models/workload/load.hpp"

namespace fabsim {

// One direction of a link that the measured job's data crossed, or on which frames were lost.
struct LinkTraffic {
  PortRef link;
  bool crossed = false;
  Rate carried;           // the mean, of all jobs
  std::int64_t lost = 0;  // frames, to bit errors or while it was down

  bool operator==(const LinkTraffic&) const = default;
};

// What one job sent from one NIC to another, over a link that was paused or out of credits.
struct HeldFlow {
  std::size_t job = 0;
  NicRef from, to;
  double blocked_share = 0;  // of the time, on the worst such link
  bool bystander = true;     // it does not cross the root itself

  bool operator==(const HeldFlow&) const = default;
};

// Where pauses, or a lack of credits, began.
struct CongestionRoot {
  enum class Cause {
    Oversubscribed,  // more was sent to the link than it carries
    Receiver,        // the NIC at its end did not keep up
    Credits,         // too few for its round trip
    Buffer,          // the switch at its end was full, and not for one link's sake
    Cycle,           // of links that wait for one another
  };

  PortRef link;
  Cause cause = Cause::Oversubscribed;
  double utilisation = 0;
  double blocked_share = 0;  // the longest that it held up a link of the measured job
  std::size_t links_held = 0, flows_held = 0, bystanders = 0;
  std::vector<HeldFlow> flows{};  // a few: bystanders first, then the worst

  bool operator==(const CongestionRoot&) const = default;
};

// What one simulation says of the fabric, whatever its jobs.
struct Observations {
  Time elapsed;
  Counters counters;
  bool shared = false;             // with other jobs
  Setbacks own;                    // of the measured job
  std::vector<Load> busiest;       // one of each kind that the measured job used, the busiest first
  std::vector<LinkTraffic> links;  // in the order of their ports
  std::string most_blocked_link;   // by pauses, or for want of credits
  double blocked_share = 0;
  double stalled_share = 0;  // the longest that a stalled NIC held a link blocked
  CriticalPath critical_path;
  std::vector<CongestionRoot> congestion_roots;
  std::optional<Finding> first_drop;
  std::vector<Finding> incidents;  // storms, and deadlocks that a watchdog broke
  std::optional<Finding> failure;  // why the measured job did not finish

  bool operator==(const Observations&) const = default;
};

}  // namespace fabsim

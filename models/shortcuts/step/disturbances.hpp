#pragma once

#include <set>
#include <vector>
#include "models/cluster/cluster.hpp"

namespace fabsim {

// The faults and the plain flows beside a training step: where they act, and when they change.
class Disturbances {
 public:
  explicit Disturbances(const Cluster& cluster);

  bool touch(int device) const { return devices_.contains(device); }

  // Equal for times at which they are the same.
  std::size_t stateAt(Time time) const;
  std::optional<Time> nextChange(Time after) const;

  // Whether a link is down or a NIC has stalled, and that or the routes will change.
  bool mayStall(Time time) const;

  // Those of a job's flows that are sending, as if they began at that time.
  FlowsJob flowsAt(std::size_t job, Time time) const;

 private:
  struct Sender {
    std::size_t job = 0;
    const Flow* flow = nullptr;
    Time sending;  // each time, if the step takes half of its NICs; otherwise it does not matter

    bool isSteady() const;
    Time intoRound(Time time) const;
    bool sendsAt(Time time) const { return time >= flow->start && (isSteady() || intoRound(time) < sending); }
  };

  void addFlows(const Cluster& cluster, std::size_t job, const std::vector<Flow>& flows);

  const std::vector<Fault>& faults_;
  std::set<int> devices_;
  std::set<Time> instants_;  // of the faults
  std::vector<Sender> senders_;
};

}  // namespace fabsim

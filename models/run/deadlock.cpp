#include "models/run/deadlock.hpp"

#include <algorithm>

namespace fabsim {

// Each lane that a switch has paused, with the lanes that its packets in that switch are queued for.
DeadlockWatch::Waits DeadlockWatch::pausedLanes() const {
  const Topology& topology = network_.cluster().topology();
  const Time now = network_.engine().now();
  Waits waits;
  for (int device = topology.hosts; device < network_.deviceCount(); ++device) {
    SwitchDevice& holder = network_.switchAt(device);
    for (int out = 0; out < static_cast<int>(holder.portCount()); ++out) {
      for (int priority = 0; priority < kPriorities; ++priority) {
        const sim::Fifo<Packet>& queue = holder.queue(out, priority);
        for (std::uint32_t i = 0; i < queue.size(); ++i) {
          const int in = queue[i].ingress_port;
          const PortRef sender = topology[{device, in}].peer;
          if (topology.isHost(sender.device)) continue;
          if ((holder.port(in).pausing() & network_.port(sender).paused(now) & maskOf(priority)) == 0)
            continue;
          waits[{sender.device, sender.port, priority}].insert({device, out, priority});
        }
      }
    }
  }
  return waits;
}

bool DeadlockWatch::deadlocked() {
  if (network_.engine().now() < next_look_) return false;
  next_look_ = network_.engine().now() + milliseconds(1);

  // A lane is resumed only when one of its packets leaves, so it is stuck if all of them wait for stuck
  // lanes.
  Waits stuck = pausedLanes();
  const auto can_move = [&](const Waits::value_type& lane) {
    return std::any_of(lane.second.begin(), lane.second.end(),
                       [&](const Lane& next) { return !stuck.contains(next); });
  };
  while (std::erase_if(stuck, can_move) > 0) {
  }

  // A resume may still be on its way, so the same lanes must be stuck twice.
  const bool unchanged = !stuck.empty() && stuck == stuck_;
  stuck_ = std::move(stuck);
  return unchanged;
}

std::vector<PortRef> DeadlockWatch::cycle() const {
  std::vector<Lane> walk;
  Lane lane = stuck_.begin()->first;
  for (; std::find(walk.begin(), walk.end(), lane) == walk.end(); lane = *stuck_.at(lane).begin())
    walk.push_back(lane);
  std::vector<PortRef> links;
  for (auto at = std::find(walk.begin(), walk.end(), lane); at != walk.end(); ++at)
    links.push_back({at->device, at->port});
  return links;
}

}  // namespace fabsim

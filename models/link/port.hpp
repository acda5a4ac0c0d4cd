#pragma once

#include <array>
#include <cstdint>

#include "models/link/packet.hpp"
#include "models/link/priority_mask.hpp"

namespace fabsim {

struct PortSettings {
  Rate speed;
  sim::Wire<Packet> data_wire, pause_wire;
  Time data_delay;   // the cable, then the peer's receive pipeline
  Time pause_delay;  // the cable, then the peer's response
  PrioritySet pfc;
  int pause_quanta = 0;
};

struct PortCounters {
  std::int64_t wire_bytes = 0;
  std::int64_t data_packets = 0;
  std::int64_t pause_frames = 0;  // sent, refreshes and resumes included
};

// The sending half of a link, in a NIC or a switch: it serialises frames, obeys the peer's pauses and sends
// its own.
class alignas(sim::kCacheLine) Port {
 public:
  void configure(const PortSettings& settings);

  // When the last frame's last bit has left.
  Time freeAt() const { return free_at_; }

  // The port must be free.
  void transmit(NetworkProcess& owner, const Packet& packet) {
    assert(free_at_ <= owner.now());
    const std::uint32_t wire_bytes = packet.frame_bytes + kPreambleAndGap;
    free_at_ = owner.now() + pace_.of(wire_bytes);
    counters_.wire_bytes += wire_bytes;
    counters_.data_packets += packet.is(Packet::Data) ? 1 : 0;
    owner.send(data_wire_, free_at_ + data_delay_, packet);
  }

  // The priorities that may not start a frame.
  PriorityMask paused(Time now) {
    if (next_expiry_ <= now) [[unlikely]]
      expirePauses(now);
    return paused_;
  }
  Time nextExpiry() const { return next_expiry_; }
  void obey(Time now, PauseFrame frame);

  // The owner calls `refreshPauses` at `nextRefresh()`, which these three change.
  void pausePeer(NetworkProcess& owner, PriorityMask priorities);
  void resumePeer(NetworkProcess& owner, PriorityMask priorities);
  void refreshPauses(NetworkProcess& owner);
  Time nextRefresh() const { return next_refresh_; }
  PriorityMask pausing() const { return pausing_; }

  const PortCounters& counters() const { return counters_; }

  // How long any priority has been paused, up to `now`.
  Time pausedTime(Time now);

 private:
  void expirePauses(Time now);
  void sendPauseFrame(NetworkProcess& owner, PauseFrame frame);
  Time durationOf(std::uint16_t quanta) const;

  // What a data packet touches fills the first cache line.
  Time free_at_;
  Time next_expiry_ = sim::kNever;
  Pace pace_;
  Time data_delay_;
  [[no_unique_address]] sim::Wire<Packet> data_wire_;
  PriorityMask paused_ = 0;
  PriorityMask pausing_ = 0;
  PortCounters counters_;

  PriorityMask pfc_ = 0;
  std::uint16_t quanta_ = 0;
  Time next_refresh_ = sim::kNever;
  sim::Wire<Packet> pause_wire_;
  Time pause_delay_;
  Time paused_since_, paused_time_;
  std::array<Time, kPriorities> paused_until_{};
};

}  // namespace fabsim

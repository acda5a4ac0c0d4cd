#include "models/link/port.hpp"

#include <algorithm>

namespace fabsim {
namespace {

constexpr std::int64_t kQuantumBytes = 64;  // 512 bit times

}  // namespace

void Port::configure(const PortSettings& settings) {
  pace_ = Pace(settings.speed);
  data_delay_ = settings.data_delay;
  data_wire_ = settings.data_wire;
  pause_wire_ = settings.pause_wire;
  pause_delay_ = settings.pause_delay;
  pfc_ = maskOf(settings.pfc);
  quanta_ = static_cast<std::uint16_t>(settings.pause_quanta);
}

Time Port::durationOf(std::uint16_t quanta) const { return pace_.of(quanta) * kQuantumBytes; }

void Port::obey(Time now, PauseFrame frame) {
  if (paused(now) == 0) paused_since_ = now;
  const PriorityMask obeyed = frame.priorities & pfc_;
  for (PriorityMask rest = obeyed; rest != 0; rest &= rest - 1) {
    paused_until_[std::countr_zero(rest)] = now + durationOf(frame.quanta);
  }
  paused_ |= obeyed;
  expirePauses(now);
}

void Port::expirePauses(Time now) {
  if (paused_ == 0) return;
  Time last_expiry;
  next_expiry_ = sim::kNever;
  for (PriorityMask rest = paused_; rest != 0; rest &= rest - 1) {
    const int priority = std::countr_zero(rest);
    const Time until = paused_until_[priority];
    last_expiry = std::max(last_expiry, until);
    if (until <= now) {
      paused_ = without(paused_, maskOf(priority));
    } else {
      next_expiry_ = std::min(next_expiry_, until);
    }
  }
  if (paused_ == 0) paused_time_ += last_expiry - paused_since_;
}

Time Port::pausedTime(Time now) {
  return paused(now) == 0 ? paused_time_ : paused_time_ + (now - paused_since_);
}

void Port::pausePeer(NetworkProcess& owner, PriorityMask priorities) {
  pausing_ |= priorities;
  refreshPauses(owner);
}

void Port::resumePeer(NetworkProcess& owner, PriorityMask priorities) {
  pausing_ = without(pausing_, priorities);
  sendPauseFrame(owner, {priorities, 0});
  if (pausing_ == 0) next_refresh_ = sim::kNever;
}

void Port::refreshPauses(NetworkProcess& owner) {
  sendPauseFrame(owner, {pausing_, quanta_});
  next_refresh_ = free_at_ + durationOf(quanta_) / 2;
}

// It goes ahead of every queue, but after the frame that has already started.
void Port::sendPauseFrame(NetworkProcess& owner, PauseFrame frame) {
  constexpr std::uint32_t kWireBytes = kSmallestFrame + kPreambleAndGap;
  free_at_ = std::max(free_at_, owner.now()) + pace_.of(kWireBytes);
  counters_.wire_bytes += kWireBytes;
  ++counters_.pause_frames;
  owner.send(pause_wire_, free_at_ + pause_delay_, frame.encode());
}

}  // namespace fabsim

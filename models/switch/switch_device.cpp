#include "models/switch/switch_device.hpp"

#include <algorithm>

namespace fabsim {

// Timers: one for each port's queues, then one for each port's pause refresh.
SwitchDevice::SwitchDevice(const Switch& settings, std::uint32_t ports, const ForwardingTable& table)
    : NetworkDevice(ports, 2 * ports),
      table_(table),
      lossless_(maskOf(settings.pfc.priorities)),
      buffer_(settings, static_cast<int>(ports)),
      ports_(ports),
      egress_(ports),
      classes_(std::size_t{ports} * kPriorities) {}

inline bool SwitchDevice::admit(std::uint32_t in, std::uint32_t out, const Packet& packet) {
  const std::int32_t cells = buffer_.cellsOf(packet.frame_bytes);
  const PriorityMask priority = maskOf(packet.priority);
  if ((lossless_ & priority) == 0) {
    if (buffer_.admitLossy(classAt(out, packet.priority).lossy_cells, cells)) return true;
    drops().record(*this, in, packet, DropCause::LossyQueue);
    return false;
  }
  using Admission = SharedBuffer::Admission;
  const bool pausing = (ports_[in].pausing() & priority) != 0;
  const Admission admission = buffer_.admit(classAt(in, packet.priority).ingress, cells, pausing);
  if (admission == Admission::Shared) return true;
  if (admission != Admission::Headroom) {
    const DropCause cause =
        admission == Admission::HeadroomFull ? DropCause::Headroom : DropCause::HeadroomPool;
    drops().record(*this, in, packet, cause);
    return false;
  }
  if (!pausing) {
    ports_[in].pausePeer(*this, priority);
    scheduleRefresh(in);
  }
  return true;
}

inline void SwitchDevice::release(std::uint32_t out, const Packet& packet) {
  const std::int32_t cells = buffer_.cellsOf(packet.frame_bytes);
  const PriorityMask priority = maskOf(packet.priority);
  if ((lossless_ & priority) == 0) {
    buffer_.releaseLossy(classAt(out, packet.priority).lossy_cells, cells);
    return;
  }
  const std::uint32_t in = packet.ingress_port;
  SharedBuffer::Group& group = classAt(in, packet.priority).ingress;
  buffer_.release(group, cells);
  if ((ports_[in].pausing() & priority) != 0 && buffer_.mayResume(group)) {
    ports_[in].resumePeer(*this, priority);
    scheduleRefresh(in);
  }
}

// Starts a packet if one may start, and sets the port's timer for the next chance.
inline void SwitchDevice::serve(std::uint32_t out) {
  Port& port = ports_[out];
  Egress& egress = egress_[out];
  const PriorityMask paused = port.paused(now());
  const PriorityMask ready = without(egress.waiting, paused);
  if (ready != 0 && port.freeAt() <= now()) {
    const std::uint32_t priority = egress.rotation.next(ready);
    sim::Fifo<Packet>& queue = classAt(out, priority).queue;
    const Packet& packet = queue.pop();
    if (queue.empty()) {
      egress.waiting = without(egress.waiting, maskOf(priority));
    } else {
      __builtin_prefetch(&queue.front());
    }
    port.transmit(*this, packet);
    release(out, packet);
  }
  if (without(egress.waiting, paused) != 0) {
    setTimer(out, port.freeAt());
  } else {
    setTimer(out, egress.waiting == 0 ? sim::kNever : port.nextExpiry());
  }
}

inline void SwitchDevice::forward(std::uint32_t in, const Packet& packet) {
  const std::uint32_t out = table_.portFor(packet.destination, packet.header_hash);
  Port& port = ports_[out];
  Egress& egress = egress_[out];
  const PriorityMask priority = maskOf(packet.priority);
  // A packet gives up its cells when it starts to leave, so one that need not wait never takes any.
  if (egress.waiting == 0 && port.freeAt() <= now() && (port.paused(now()) & priority) == 0) {
    port.transmit(*this, packet);
    return;
  }
  if (!admit(in, out, packet)) return;
  classAt(out, packet.priority).queue.push(packet).ingress_port = static_cast<std::uint16_t>(in);
  if ((egress.waiting & priority) != 0) return;
  egress.waiting |= priority;
  serve(out);
}

inline void SwitchDevice::onMessage(std::uint32_t inbox, const Packet& packet) {
  if (inbox < portCount()) {
    forward(inbox, packet);
  } else {
    ports_[inbox - portCount()].obey(now(), PauseFrame::decode(packet));
    serve(inbox - portCount());
  }
}

inline void SwitchDevice::onTimer(std::uint32_t timer) {
  if (timer < portCount()) {
    serve(timer);
  } else {
    ports_[timer - portCount()].refreshPauses(*this);
    scheduleRefresh(timer - portCount());
  }
}

void SwitchDevice::runUntil(Time end) { dispatch(*this, end); }

}  // namespace fabsim

#pragma once

#include <cstdint>
#include <vector>

#include "models/link/network_device.hpp"
#include "models/switch/shared_buffer.hpp"

namespace fabsim {

// A store-and-forward Ethernet switch with a shared buffer, a queue for each port and priority, and PFC.
// Packets reach it with its pipeline latency already spent.
class SwitchDevice final : public NetworkDevice {
 public:
  SwitchDevice(const Switch& settings, std::uint32_t ports, const ForwardingTable& table);

  Port& port(std::uint32_t index) override { return ports_[index]; }
  const sim::Fifo<Packet>& queue(std::uint32_t port, std::uint32_t priority) const {
    return classes_[priority * portCount() + port].queue;
  }
  Bytes peakBuffer() const { return buffer_.peak(); }

 private:
  friend NetworkProcess;

  // One priority at one port.
  struct TrafficClass {
    sim::Fifo<Packet> queue;
    SharedBuffer::Group ingress;
    std::int32_t lossy_cells = 0;
  };

  struct Egress {
    PriorityMask waiting = 0;
    PriorityRotation rotation;
  };

  void runUntil(Time end) override;
  void onMessage(std::uint32_t inbox, const Packet& packet);
  void onTimer(std::uint32_t timer);

  void forward(std::uint32_t in, const Packet& packet);
  bool admit(std::uint32_t in, std::uint32_t out, const Packet& packet);
  void release(std::uint32_t out, const Packet& packet);
  void serve(std::uint32_t out);
  void scheduleRefresh(std::uint32_t port) { setTimer(portCount() + port, ports_[port].nextRefresh()); }
  TrafficClass& classAt(std::uint32_t port, std::uint32_t priority) {
    return classes_[priority * portCount() + port];
  }

  const ForwardingTable& table_;
  PriorityMask lossless_;
  SharedBuffer buffer_;
  std::vector<Port> ports_;
  std::vector<Egress> egress_;
  std::vector<TrafficClass> classes_;  // by priority first, since a run uses few
};

}  // namespace fabsim

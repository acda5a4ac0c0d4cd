#pragma once

#include <cstdint>
#include <vector>

#include "models/link/network_device.hpp"
#include "models/link/scheduler.hpp"
#include "models/switch/shared_buffer.hpp"

namespace fabsim {

// A store-and-forward switch with a queue for each port and priority. On Ethernet it has a shared buffer, PFC
// and ECN; on InfiniBand its peers' credits leave room for whatever arrives. Packets reach it with its
// pipeline latency already spent.
class SwitchDevice final : public NetworkDevice {
 public:
  SwitchDevice(const Fabric& fabric, std::uint32_t ports, const ForwardingTable& table,
               sim::RandomStream random);

  Port& port(std::uint32_t index) override { return ports_[index]; }
  const sim::Fifo<Packet>& queue(std::uint32_t port, std::uint32_t priority) const {
    return classes_[priority * portCount() + port].queue;
  }
  Bytes peakBuffer() const { return buffer_.peak(); }
  std::int64_t ecnMarks() const { return ecn_marks_; }

 private:
  friend NetworkProcess;

  // One priority at one port.
  struct TrafficClass {
    sim::Fifo<Packet> queue;
    SharedBuffer::Group ingress;
    std::int32_t queue_cells = 0;
  };

  void runUntil(Time end) override;
  void onMessage(std::uint32_t inbox, const Packet& packet);
  void onTimer(std::uint32_t timer);

  std::uint32_t leastLoaded(const Packet& packet);
  void forward(std::uint32_t in, const Packet& packet);
  std::int32_t blurred(std::int32_t queue_cells, std::int32_t packet_cells);
  bool admit(std::uint32_t in, std::uint32_t out, const Packet& packet);
  void release(std::uint32_t out, const Packet& packet);
  bool isCongested(std::int32_t queue_cells);
  std::uint32_t sendNext(std::uint32_t out, std::uint32_t priority);
  void serve(std::uint32_t out);
  void scheduleRefresh(std::uint32_t port) { setTimer(portCount() + port, ports_[port].nextRefresh()); }
  TrafficClass& classAt(std::uint32_t port, std::uint32_t priority) {
    return classes_[priority * portCount() + port];
  }

  const ForwardingTable& table_;
  PriorityMask lossless_;
  bool uses_credits_;
  bool adaptive_;
  std::optional<Ecn> ecn_;
  std::int64_t ecn_marks_ = 0;
  sim::RandomStream random_;
  SharedBuffer buffer_;
  std::vector<Port> ports_;
  std::vector<PriorityMask> waiting_;  // each port's queues that hold packets
  std::vector<Scheduler> schedulers_;
  std::vector<TrafficClass> classes_;  // by priority first, since a run uses few
};

}  // namespace fabsim

#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <queue>
#include <vector>

#include "models/link/network_device.hpp"
#include "models/nic/queue_pair.hpp"
#include "models/nic/receive_buffer.hpp"

namespace fabsim {

struct Completion {
  enum class Kind { Sent, Received };

  Kind kind = Kind::Sent;
  Owner owner;
  Time began;  // when a received message's first packet reached memory
  bool carried_payload = false;
};

struct NicCounters {
  std::int64_t payload_sent = 0;
  std::int64_t payload_received = 0;
  Time fetching;  // PCIe, from memory
};

// A RoCE NIC. It is part of its host's process, whose timers and completion queue it uses.
class NicDevice {
 public:
  enum Timer : std::uint32_t { Transmit, Store, Refresh, TimerCount };

  NicDevice(NetworkDevice& host, std::uint32_t index, const Nic& settings, const BufferLayout& layout,
            std::vector<Completion>& completions);

  // Returns its index.
  std::uint32_t addQueuePair(const QueuePairSettings& settings);
  std::uint32_t queuePairCount() const { return static_cast<std::uint32_t>(queue_pairs_.size()); }
  const QueuePair& queuePair(std::uint32_t index) const { return queue_pairs_[index]; }

  void post(std::uint32_t queue_pair, const Write& write);

  void onPacket(const Packet& packet);
  void onPause(PauseFrame frame);
  void onTimer(Timer timer);

  Port& port() { return port_; }
  Time latency() const { return latency_; }
  const NicCounters& counters() const { return counters_; }
  Time storing() const { return buffer_.busy(); }

 private:
  // One priority's share of the transmitter.
  struct SendClass {
    sim::Fifo<std::uint32_t> queue_pairs;  // those with a packet to send, in turn
    sim::Fifo<Packet> acks;
  };

  // A received packet that needs an answer or a completion once it is in memory.
  struct Pending {
    Time stored_at;
    Time began;
    Packet packet;
  };

  using RateLimited = std::pair<Time, std::uint32_t>;

  void setTimer(Timer timer, Time time) { host_.setTimer(index_ * TimerCount + timer, time); }
  void transmit();
  void sendAck(PriorityMask ready);
  void sendData(PriorityMask ready);
  void enqueue(std::uint32_t queue_pair);
  void drain();
  void store();
  void answer(const Pending& pending);

  Port port_;
  NetworkDevice& host_;
  std::uint32_t index_;
  PriorityMask has_data_ = 0;
  PriorityMask has_acks_ = 0;
  PriorityRotation data_rotation_, ack_rotation_;
  Pace pcie_;
  Time fetch_free_at_;
  NicCounters counters_;
  std::vector<QueuePair> queue_pairs_;
  std::priority_queue<RateLimited, std::vector<RateLimited>, std::greater<>> rate_limited_;
  sim::Fifo<Pending> pending_;
  std::vector<Completion>& completions_;
  Time latency_;
  ReceiveBuffer buffer_;
  std::array<SendClass, kPriorities> classes_;
};

}  // namespace fabsim

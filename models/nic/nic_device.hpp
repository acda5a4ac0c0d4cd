#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <queue>
#include <vector>

#include "models/link/network_device.hpp"
#include "models/link/scheduler.hpp"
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

// Where a NIC is plugged in.
struct NicLink {
  FabricType type = FabricType::Roce;
  Rate speed;
  BufferLayout layout;
};

// An RDMA NIC. It is part of its host's process, whose timers and completion queue it uses.
class NicDevice {
 public:
  enum Timer : std::uint32_t { Transmit, Store, Refresh, Timeout, TimerCount };

  NicDevice(NetworkDevice& host, std::uint32_t index, const Nic& settings, const NicLink& link,
            std::vector<Completion>& completions);

  void addQueuePair(const QueuePairSettings& settings);
  std::uint32_t queuePairCount() const { return static_cast<std::uint32_t>(queue_pairs_.size()); }
  const QueuePair& queuePair(std::uint32_t index) const { return queue_pairs_[index]; }

  void post(std::uint32_t queue_pair, const Write& write);

  void onPacket(const Packet& packet);
  void onControl(ControlFrame frame);
  void onTimer(Timer timer);

  Port& port() { return port_; }
  Time latency() const { return settings_.latency; }
  const NicCounters& counters() const { return counters_; }
  Time storing() const { return buffer_.busy(); }

  // The queue pair that used up its retries, which halts the run.
  std::optional<std::uint32_t> failed() const { return failed_; }

 private:
  // One priority's share of the transmitter.
  struct SendClass {
    sim::Fifo<std::uint32_t> queue_pairs;  // those with a packet to send, in turn
    sim::Fifo<Packet> responses;           // acknowledgements and CNPs
  };

  // A response that has arrived or is to be sent. Both wait for the packets before them to reach memory.
  struct Pending {
    Time stored_at;
    std::uint32_t queue_pair = 0;
    bool arrived = false;
    Response response;
  };

  using TimedQueuePair = std::pair<Time, std::uint32_t>;
  using EarliestFirst = std::priority_queue<TimedQueuePair, std::vector<TimedQueuePair>, std::greater<>>;

  void setTimer(Timer timer, Time time) { host_.setTimer(index_ * TimerCount + timer, time); }

  // In nic_sending.cpp.
  void transmit();
  std::uint32_t sendData(std::uint32_t priority);
  void sendResponse(const Packet& packet);
  void enqueue(std::uint32_t queue_pair);
  void wake(std::uint32_t queue_pair);
  void watch(std::uint32_t queue_pair);
  void checkDeadlines();

  // In nic_receiving.cpp.
  std::optional<Time> admit(const Packet& packet);
  void notifyOfCongestion(QueuePair& receiver);
  void drain();
  void store();
  void handle(const Pending& pending);

  Port port_;
  NetworkDevice& host_;
  std::uint32_t index_;
  PriorityMask has_data_ = 0;
  PriorityMask has_responses_ = 0;
  bool uses_credits_;
  Framing framing_;
  Pace pcie_;
  Time fetch_free_at_;
  NicCounters counters_;
  std::vector<QueuePair> queue_pairs_;
  EarliestFirst paced_;
  sim::Fifo<Pending> pending_;
  std::vector<Response> responses_;  // to the packet in hand
  ReceiveBuffer buffer_;
  std::array<SendClass, kPriorities> classes_;
  Scheduler scheduler_;
  EarliestFirst deadlines_;
  std::optional<std::uint32_t> failed_;
  std::vector<Completion>& completions_;
  const Nic& settings_;
  Rate speed_;
};

}  // namespace fabsim

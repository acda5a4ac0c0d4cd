#pragma once

#include <cstdint>
#include <vector>

#include "models/host/kernels.hpp"

namespace fabsim {

// One job's proxy threads on one host, one a GPU. They move messages between connection buffers and queue
// pairs: a message leaves once its GPU has written it and its receiver has sent a clear-to-send for it.
class Proxies final : public Application {
 public:
  Proxies(HostDevice& host, const KernelPlan& plan, Kernels& kernels);

  using QueuePairs = std::vector<QueuePairRef>;

  // The owner to give a queue pair of the next connection added.
  Owner nextOwner(std::uint32_t lane) const {
    return {id_, static_cast<std::uint32_t>(connections_.size()), lane};
  }
  std::uint32_t addSender(const QueuePairs& queue_pairs, int gpu, std::uint32_t buffer);
  std::uint32_t addReceiver(const QueuePairs& queue_pairs, int gpu, std::uint32_t buffer,
                            std::int64_t messages);

  // The GPU has filled a send slot, or emptied a receive slot, at `time`.
  void produced(std::uint32_t connection, Time time, Bytes size);
  void consumed(std::uint32_t connection, Time time);

  void onAlarm(const Alarm& alarm) override;
  void onCompletion(const Completion& completion) override;

 private:
  enum AlarmKind : std::uint32_t { Started, Produced, Consumed };

  struct Lane {
    QueuePairRef queue_pair;
    sim::Fifo<Completion> completions;  // that wait for those of other lanes
  };

  struct Connection {
    std::vector<Lane> lanes;
    int gpu = 0;
    std::uint32_t buffer = 0;
    bool sends = false;
    sim::Fifo<Bytes> produced;
    std::int64_t cleared = 0;  // clear-to-sends: unused ones at the sender, all so far at the receiver
    std::int64_t consumed = 0;
    std::int64_t messages = 0;              // in one operation
    std::size_t posted = 0, completed = 0;  // messages so far
  };

  Connection& add(const QueuePairs& queue_pairs, int gpu, std::uint32_t buffer);
  std::optional<Completion> takeCompleted(Connection& connection) const;
  void post(Connection& connection, Time delay, Bytes size);
  Time work(const Connection& connection, Time duration);
  void sendCleared(Connection& connection);
  void clearFreeSlots(Connection& connection);
  void deliver(const Connection& connection, const Completion& completion);

  HostDevice& host_;
  const KernelPlan& plan_;
  Kernels& kernels_;
  const Proxy& timing_;
  std::uint32_t id_;
  std::vector<Connection> connections_;
  std::vector<Time> thread_free_at_;
};

}  // namespace fabsim

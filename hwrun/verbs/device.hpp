#pragma once

#include <infiniband/verbs.h>

#include <map>
#include <memory>

#include "hwrun/protocol.hpp"

namespace fabsim::hwrun {

// Memory of a GPU, by its index, that lasts as long as the process.
using GpuAllocator = std::function<void*(int gpu, std::size_t bytes)>;

// The writes that a queue pair may have outstanding.
inline constexpr int kQueueDepth = 64;

template <class Resource>
using Owned = std::unique_ptr<Resource, int (*)(Resource*)>;

// A NIC's first active port, with one completion queue for all its queue pairs. Everything throws Failure.
class Device {
 public:
  Device(const std::string& name, int sending_queue_pairs);

  // A source followed by a target, each of kLongestWrite, which all flows share. `gpu` is absent for the
  // host's.
  const ibv_mr& memory(std::optional<int> gpu, const GpuAllocator& allocate);

  // Whether the host memory's target holds nothing but what sources do, and `bytes` of it at least.
  bool received(std::int64_t bytes) const;

  Address::Port port(const Transport& transport) const;
  ibv_qp& addQueuePair(bool sends);
  void connect(ibv_qp& queue_pair, const Flow& flow, const Address::Port& peer,
               std::uint32_t peer_number) const;

  // Fills `completions` from the start, and returns how many.
  int poll(ibv_wc* completions, int most) const;

  // Throws if the device has reported a fault out of band.
  void checkEvents() const;

 private:
  [[noreturn]] void fail(const std::string& what, int error = errno) const;
  void choosePort(int ports);
  ibv_gid_entry gidFor(const Transport& transport) const;

  // In the order of their making, so that they are released in reverse.
  std::string name_;
  Owned<ibv_context> context_{nullptr, ibv_close_device};
  Owned<ibv_pd> domain_{nullptr, ibv_dealloc_pd};
  Owned<ibv_cq> completions_{nullptr, ibv_destroy_cq};
  std::unique_ptr<char, void (*)(void*)> host_memory_{nullptr, std::free};
  std::map<std::optional<int>, Owned<ibv_mr>> regions_;
  std::vector<Owned<ibv_qp>> queue_pairs_;

  std::uint8_t port_number_ = 0;
  ibv_port_attr port_{};
  std::vector<ibv_gid_entry> gids_;
};

// Spaces one queue pair's writes. The rate is a limit, so time lost to a full queue is not made up for:
// that would hide what pauses and congestion did to the flow. Time lost by the posting thread is.
class Pacer {
 public:
  Pacer() = default;
  Pacer(double start_us, double bytes_per_us) : start_us_(start_us), bytes_per_us_(bytes_per_us) {}

  // Whether to post the write that brings the total to `bytes`.
  bool admits(double now_us, double bytes, bool queue_has_room) {
    const double late_us = now_us - start_us_ - bytes / bytes_per_us_;
    if (late_us > 0 && !queue_has_room) start_us_ += late_us;
    return late_us >= 0 && queue_has_room;
  }

 private:
  double start_us_ = 0;
  double bytes_per_us_ = 1;
};

}  // namespace fabsim::hwrun

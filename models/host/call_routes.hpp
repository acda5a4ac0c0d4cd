#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <tuple>
#include <vector>

#include "models/host/gpu_links.hpp"

namespace fabsim {

// The routes of one communicator's connection buffers on one device. A call has thousands of buffers, and
// only a few routes.
class CallRoutes {
 public:
  // Between two GPUs of the device.
  struct Way {
    nccl::Via via = nccl::Via::Nothing;
    int from = 0, to = 0;
    std::optional<int> relay{};
    bool staged = false;  // a NIC fills the buffer, in host memory
    bool of_nic = false;
  };

  struct Crossing {
    GpuLinks::Link* link = nullptr;
    int in_step = 0;  // the connections that keep in step on the link
    bool requests = false;
  };

  // Consecutive crossings, written ones first.
  struct Route {
    std::uint32_t first = 0;
    std::uint8_t on_write = 0, on_read = 0;
    bool through_nvls = false;
    bool in_host_memory : 1 = false;
    bool of_nic : 1 = false;

    bool leavesGpu() const { return on_write + on_read > 0; }
  };

  explicit CallRoutes(GpuLinks& links) : links_(links) {}

  // Set-up: each buffer of a call, and then `endCall`.
  Route add(const Way& way);
  void endCall();

  void prefetch(Route route) const { sim::prefetchLine(crossings_.data() + route.first); }

  // Those of the first few routes, which are all where one GPU stands for the others.
  void prefetchLinks() const {
    for (std::size_t i = 0; i < std::min(crossings_.size(), kFew); ++i) sim::prefetch(*crossings_[i].link);
  }

  std::span<const Crossing> onWrite(Route route) const {
    return {crossings_.data() + route.first, route.on_write};
  }
  std::span<const Crossing> onRead(Route route) const {
    return {crossings_.data() + route.first + route.on_write, route.on_read};
  }

 private:
  static constexpr std::size_t kFew = 4;

  struct Use {
    Route route;
    int buffers = 0;
  };

  std::vector<Crossing> crossings_;
  GpuLinks& links_;
  std::map<std::tuple<nccl::Via, int, int, std::optional<int>>, Use>
      uses_;  // of the call that is being set up
};

}  // namespace fabsim

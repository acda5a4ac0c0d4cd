#pragma once

#include <boost/container/static_vector.hpp>
#include <cstdint>
#include <optional>
#include <vector>

#include "models/host/host_device.hpp"
#include "models/nccl/operation.hpp"

namespace fabsim {

class Proxies;

// What all hosts of one collective job run.
struct KernelPlan {
  const nccl::Operation& operation;
  int gpus_per_host = 0;
  Time start;
  std::optional<int> iterations;  // absent: for ever
  bool splits_data = false;       // over all of a connection's queue pairs
};

// One job's NCCL kernels on one host, launched back to back. They meet each other and the proxies in
// connection buffers. Everything in a host is known at once, so a step costs one event and hands on times
// that lie ahead.
class Kernels final : public Application {
 public:
  // When a message's first and last bytes can be read.
  struct Delivery {
    Time first, last;
  };

  Kernels(HostDevice& host, const KernelPlan& plan, Proxies& proxies);

  // Set-up: buffers, then the workers that use them, then `launch`.
  std::uint32_t addBuffer();
  void attachToProxy(std::uint32_t buffer, std::uint32_t proxy_connection, bool crosses_nvlink);
  using Buffers = boost::container::static_vector<std::uint32_t, 3>;
  void addWorker(const nccl::Worker& worker, const Buffers& inputs, const Buffers& outputs);
  void launch();

  void fillSlot(std::uint32_t buffer, Delivery delivery);
  void freeSlot(std::uint32_t buffer, Time time);

  // When each of the GPU's kernels ended.
  const std::vector<Time>& finishes(int gpu) const { return ranks_[gpu].finishes; }

  struct Busiest {
    int gpu = 0;
    int channel = 0;
    Time copying;
  };
  Busiest busiestWorker() const;
  Rate copyRate() const { return timing_.copy; }

  void onAlarm(const Alarm& alarm) override;

 private:
  static constexpr std::uint32_t kProxy = HostDevice::kNoApplication;

  struct Buffer {
    sim::Fifo<Delivery> filled;
    sim::Fifo<Time> free;
    std::uint32_t writer = kProxy;
    std::uint32_t reader = kProxy;
    std::uint32_t proxy_connection = 0;
    bool crosses_nvlink = true;
  };

  struct Worker {
    const nccl::Worker* program = nullptr;
    Buffers inputs, outputs;
    int gpu = 0;
    int nvlink_outputs = 0;
    std::int64_t steps = 0;
    std::int64_t index = 0;
    nccl::Step step;
    bool waiting = false;  // for `step`'s inputs and slots
    Time start;            // of `step`, at the earliest
    Time copying;
  };

  struct Rank {
    std::vector<std::uint32_t> workers;
    std::size_t running = 0;
    Time finish;
    std::vector<Time> finishes;
  };

  void launchKernel(Rank& rank, Time after);
  void loadStep(std::uint32_t worker, Time earliest);
  void startIfReady(std::uint32_t worker);
  Delivery execute(Worker& worker);
  void handOn(const Worker& worker, Delivery written);
  void retire(Rank& rank, Time finish);

  HostDevice& host_;
  const KernelPlan& plan_;
  Proxies& proxies_;
  std::uint32_t id_;
  nccl::Protocol protocol_;
  ProtocolTiming timing_;
  std::vector<Buffer> buffers_;
  std::vector<Worker> workers_;
  std::vector<Rank> ranks_;
};

}  // namespace fabsim

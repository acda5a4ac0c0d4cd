#include <algorithm>

#include "models/host/kernels.hpp"

// How workers and buffers are added to kernels, and removed.
namespace fabsim {

void Kernels::reserve(std::size_t workers, std::size_t buffers) {
  workers_.reserve(workers);
  buffers_.reserve(buffers);
}

std::uint32_t Kernels::addBuffer(const CallRoutes::Way& way) {
  Buffer buffer;
  buffer.route = routes_.add(way);
  buffer.route.of_nic = way.of_nic;
  return buffers_.add(buffer);
}

Kernels::Block& Kernels::blockFor(int gpu, std::size_t call, const nccl::Operation& operation, int channel) {
  Kernel& kernel = kernels_[call][gpu];
  kernel.operation = &operation;
  kernel.blocks.reserve(operation.channelsUsed());
  kernel.blocks.resize(std::max<std::size_t>(kernel.blocks.size(), channel + 1));
  kernel.channels += kernel.blocks[channel].hasWork() ? 0 : 1;
  return kernel.blocks[channel];
}

std::uint32_t Kernels::newWorker(int gpu, std::size_t call, const nccl::Worker& worker, const Buffers& inputs,
                                 const Buffers& outputs) {
  const Gpu& model = streams_.rankOn(gpu).host->gpu;
  const nccl::Operation& operation = *kernels_[call][gpu].operation;
  const std::uint32_t index = workers_.add({});
  const auto is_of_nic = [&](std::uint32_t buffer) { return buffers_[buffer].route.of_nic; };
  const bool uses_nic = std::ranges::any_of(inputs, is_of_nic) || std::ranges::any_of(outputs, is_of_nic);
  // The network sets each send's own pace, and LL's passes are short enough to leave while the next is read.
  Role role{stepCostsOf(model, operation, worker, uses_nic), worker.protocol,
            !worker.borrows_slots && worker.protocol != nccl::Protocol::LL, model.nvls_hop,
            model.nvls_efficiency};
  for (const std::uint32_t input : inputs) {
    Buffer& buffer = buffers_[input];
    buffer.reader = index;
    buffer.filled.flagged = role.costs.hasFlags();
    if (buffer.route.in_host_memory)
      receiveThroughHostMemory(role.costs, *streams_.rankOn(gpu).host, worker.protocol);
  }
  for (const std::uint32_t output : outputs) {
    Buffer& buffer = buffers_[output];
    buffer.writer = index;
    buffer.free.past += static_cast<int>(
        worker.borrows_slots ? std::min<std::int64_t>(worker.window, worker.steps) : worker.window);
  }

  Worker& added = workers_[index];
  added.operation = &operation;
  added.program = &worker;
  added.inputs = static_cast<std::uint16_t>(inputs.size());
  added.outputs = static_cast<std::uint16_t>(outputs.size());
  added.role = static_cast<std::uint32_t>(std::find(roles_.begin(), roles_.end(), role) - roles_.begin());
  if (added.role == roles_.size()) roles_.push_back(role);
  added.call = static_cast<std::uint32_t>(call);
  added.gpu = gpu;
  added.batch = worker.batch;
  // Only workers of one buffer are removed, and only such are added after that.
  if (vacant_.empty()) {
    added.first_buffer = static_cast<std::uint32_t>(attached_.size());
    attached_.resize(attached_.size() + inputs.size() + outputs.size());
  } else {
    added.first_buffer = vacant_.back();
    vacant_.pop_back();
  }
  std::ranges::copy(outputs, std::ranges::copy(inputs, attached_.begin() + added.first_buffer).out);
  return index;
}

void Kernels::addWorker(int rank, std::size_t call, const nccl::Operation& operation,
                        const nccl::Worker& worker, const Buffers& inputs, const Buffers& outputs) {
  const int gpu = streams_.gpuOf(rank);
  Block& block = blockFor(gpu, call, operation, worker.channel);
  block.workers.push_back(newWorker(gpu, call, worker, inputs, outputs));
}

void Kernels::endCall(std::size_t call) {
  routes_.endCall();
  const auto by_batch = [&](std::uint32_t a, std::uint32_t b) {
    return std::pair(workers_[a].batch, a) < std::pair(workers_[b].batch, b);
  };
  for (Kernel& kernel : kernels_[call]) {
    for (Block& block : kernel.blocks) std::sort(block.workers.begin(), block.workers.end(), by_batch);
  }
}

void Kernels::expectOnDemand(int rank, std::size_t call, const nccl::Operation& operation,
                             const nccl::Worker& worker) {
  Block& block = blockFor(streams_.gpuOf(rank), call, operation, worker.channel);
  block.last_on_demand = std::max(block.last_on_demand, worker.batch);
}

std::uint32_t Kernels::addOnDemand(int rank, std::size_t call, const nccl::Worker& worker,
                                   std::uint32_t buffer) {
  return newWorker(streams_.gpuOf(rank), call, worker, Buffers(worker.inputs.size(), buffer),
                   Buffers(worker.outputs.size(), buffer));
}

bool Kernels::isIdle(std::uint32_t worker) const {
  const Slots& filled = buffers_[attached_[workers_[worker].first_buffer]].filled;
  return !workers_[worker].running && filled.past == 0 && filled.times.empty();
}

void Kernels::remove(std::uint32_t worker) {
  const std::uint32_t buffer = attached_[workers_[worker].first_buffer];
  for (sim::PooledQueue& freed = buffers_[buffer].free.times; !freed.empty();) times_.pop(freed);
  buffers_.remove(buffer);
  vacant_.push_back(workers_[worker].first_buffer);
  workers_[worker].copying = Time();
  workers_.remove(worker);
}

}  // namespace fabsim

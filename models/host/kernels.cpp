#include "models/host/kernels.hpp"

#include <algorithm>

#include "models/host/proxies.hpp"

namespace fabsim {
namespace {

const ProtocolTiming& timingOf(const Gpu& gpu, nccl::Protocol protocol) {
  if (protocol == nccl::Protocol::Simple) return gpu.simple;
  return protocol == nccl::Protocol::LL ? gpu.ll : gpu.ll128;
}

}  // namespace

Kernels::Kernels(HostDevice& host, const KernelPlan& plan, Proxies& proxies)
    : host_(host),
      plan_(plan),
      proxies_(proxies),
      id_(host.addApplication(*this)),
      protocol_(plan.operation.protocol()),
      timing_(timingOf(host.settings().gpu, protocol_)),
      ranks_(plan.gpus_per_host) {}

std::uint32_t Kernels::addBuffer() {
  buffers_.emplace_back();
  return static_cast<std::uint32_t>(buffers_.size()) - 1;
}

void Kernels::attachToProxy(std::uint32_t buffer, std::uint32_t proxy_connection, bool crosses_nvlink) {
  buffers_[buffer].proxy_connection = proxy_connection;
  buffers_[buffer].crosses_nvlink = crosses_nvlink;
}

void Kernels::addWorker(const nccl::Worker& worker, const Buffers& inputs, const Buffers& outputs) {
  const auto index = static_cast<std::uint32_t>(workers_.size());
  Worker& added = workers_.emplace_back();
  added.program = &worker;
  added.inputs = inputs;
  added.outputs = outputs;
  added.gpu = worker.rank % plan_.gpus_per_host;
  added.steps = plan_.operation.stepCount(worker);
  ranks_[added.gpu].workers.push_back(index);
  for (const std::uint32_t input : inputs) buffers_[input].reader = index;
  for (const std::uint32_t output : outputs) {
    Buffer& buffer = buffers_[output];
    buffer.writer = index;
    added.nvlink_outputs += buffer.crosses_nvlink ? 1 : 0;
    for (int slot = 0; slot < plan_.operation.window(); ++slot) buffer.free.push(Time());
  }
}

void Kernels::launch() {
  for (Rank& rank : ranks_) launchKernel(rank, plan_.start);
}

void Kernels::launchKernel(Rank& rank, Time after) {
  rank.running = rank.workers.size();
  for (const std::uint32_t worker : rank.workers) {
    workers_[worker].index = 0;
    loadStep(worker, after + host_.settings().gpu.launch);
  }
}

void Kernels::loadStep(std::uint32_t worker, Time earliest) {
  Worker& state = workers_[worker];
  state.step = plan_.operation.step(*state.program, state.index);
  state.start = earliest;
  state.waiting = true;
  startIfReady(worker);
}

void Kernels::startIfReady(std::uint32_t worker) {
  Worker& state = workers_[worker];
  if (!state.waiting) return;
  Time start = state.start;
  if (state.step.receives) {
    for (const std::uint32_t input : state.inputs) {
      if (buffers_[input].filled.empty()) return;
      start = std::max(start, buffers_[input].filled.front().first);
    }
  }
  if (state.step.sends) {
    for (const std::uint32_t output : state.outputs) {
      if (buffers_[output].free.empty()) return;
      start = std::max(start, buffers_[output].free.front());
    }
  }
  state.start = start;
  state.waiting = false;
  // The start lies in the past when a flagged message was read while it came off the network.
  host_.setAlarm(std::max(start, host_.now()), id_, {0, worker, {}});
}

void Kernels::fillSlot(std::uint32_t buffer, Delivery delivery) {
  buffers_[buffer].filled.push(delivery);
  startIfReady(buffers_[buffer].reader);
}

void Kernels::freeSlot(std::uint32_t buffer, Time time) {
  buffers_[buffer].free.push(time);
  startIfReady(buffers_[buffer].writer);
}

// Takes the step's slots, and returns when it ends: at the pace of the thread block, of its slowest input or
// of the GPU's NVLinks.
Time Kernels::execute(Worker& worker) {
  const Time copy = transferTime(worker.step.payload, timing_.copy);
  worker.copying += copy;
  Time finish = std::max(worker.start + timing_.step + copy, host_.now());
  if (worker.step.receives) {
    for (const std::uint32_t input : worker.inputs) {
      finish = std::max(finish, buffers_[input].filled.pop().last + timing_.step);
    }
  }
  if (worker.step.sends) {
    for (const std::uint32_t output : worker.outputs) buffers_[output].free.pop();
    const Bytes stored = nccl::wireBytes(protocol_, worker.step.payload) * worker.nvlink_outputs;
    if (stored > Bytes()) finish = std::max(finish, host_.nvlinks(worker.gpu).carry(worker.start, stored));
  }
  return finish;
}

void Kernels::handOn(const Worker& worker, Time finish) {
  if (worker.step.receives) {
    for (const std::uint32_t input : worker.inputs) {
      if (buffers_[input].writer == kProxy) {
        proxies_.consumed(buffers_[input].proxy_connection, finish);
      } else {
        freeSlot(input, finish + timing_.hop);
      }
    }
  }
  if (!worker.step.sends) return;
  // Flags let a peer read each line as it is written; Simple's counter moves once the whole slice is.
  const Time first = protocol_ == nccl::Protocol::Simple ? finish : worker.start + timing_.step;
  for (const std::uint32_t output : worker.outputs) {
    const Buffer& buffer = buffers_[output];
    const Time hop = buffer.crosses_nvlink ? timing_.hop : Time();
    if (buffer.reader == kProxy) {
      proxies_.produced(buffer.proxy_connection, finish + hop,
                        nccl::wireBytes(protocol_, worker.step.payload));
    } else {
      fillSlot(output, {first + hop, finish + hop});
    }
  }
}

void Kernels::retire(Rank& rank, Time finish) {
  rank.finish = std::max(rank.finish, finish);
  if (--rank.running > 0) return;
  rank.finishes.push_back(rank.finish);
  if (!plan_.iterations || std::ssize(rank.finishes) < *plan_.iterations) launchKernel(rank, rank.finish);
}

void Kernels::onAlarm(const Alarm& alarm) {
  Worker& worker = workers_[alarm.tag];
  const Time finish = execute(worker);
  handOn(worker, finish);
  if (++worker.index < worker.steps) {
    loadStep(alarm.tag, finish);
  } else {
    retire(ranks_[worker.gpu], finish);
  }
}

Kernels::Busiest Kernels::busiestWorker() const {
  Busiest busiest;
  for (const Worker& worker : workers_) {
    if (worker.copying > busiest.copying) busiest = {worker.gpu, worker.program->channel, worker.copying};
  }
  return busiest;
}

}  // namespace fabsim

#include "models/host/kernels.hpp"

#include <algorithm>
#include <cmath>

#include "models/host/proxies.hpp"

namespace fabsim {
namespace {

const ProtocolTiming& timingOf(const Gpu& gpu, nccl::Protocol protocol) {
  if (protocol == nccl::Protocol::Simple) return gpu.simple;
  return protocol == nccl::Protocol::LL ? gpu.ll : gpu.ll128;
}

// What a thread block reads, and then writes with flags, at once: 512 threads of 8 bytes in LL, 20 warps of
// 1920 in LL128. Simple has no flags, so its peer waits for the whole slice.
Bytes passOf(nccl::Protocol protocol, Bytes payload) {
  if (protocol == nccl::Protocol::Simple) return payload;
  return std::min(payload, protocol == nccl::Protocol::LL ? Bytes(512 * 8) : Bytes(20 * 1920));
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

// Takes the step's slots, and returns when its first and last passes are written: at the pace of the thread
// block, of the GPU's NVLinks or of its slowest input.
Kernels::Delivery Kernels::execute(Worker& worker) {
  const Bytes payload = worker.step.payload;
  const Time begin = worker.start + timing_.step;
  Time duration = transferTime(payload, timing_.copy);
  worker.copying += duration;
  if (worker.step.sends) {
    for (const std::uint32_t output : worker.outputs) buffers_[output].free.pop();
    const Bytes stored = nccl::wireBytes(protocol_, payload) * worker.nvlink_outputs;
    if (stored > Bytes())
      duration = std::max(duration, host_.nvlinks(worker.gpu).carry(begin, stored) - begin);
  }
  const Bytes pass = passOf(protocol_, payload);
  const Time pass_time =
      pass == payload ? duration
                      : Time(std::llround(static_cast<double>(duration.count()) * ratio(pass, payload)));
  Time last = std::max(begin + duration, host_.now());
  if (worker.step.receives) {
    for (const std::uint32_t input : worker.inputs) {
      last = std::max(last, buffers_[input].filled.pop().last + timing_.step + pass_time);
    }
  }
  return {pass == payload ? last : begin + pass_time, last};
}

void Kernels::handOn(const Worker& worker, Delivery written) {
  const auto [first, finish] = written;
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
  const Delivery written = execute(worker);
  handOn(worker, written);
  if (++worker.index < worker.steps) {
    loadStep(alarm.tag, written.last);
  } else {
    retire(ranks_[worker.gpu], written.last);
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

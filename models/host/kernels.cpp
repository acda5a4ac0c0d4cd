#include "models/host/kernels.hpp"

#include <algorithm>

#include "models/host/proxies.hpp"

namespace fabsim {

Kernels::Kernels(HostDevice& host, GpuLinks& links, GpuStreams& streams, int stream, Proxies& proxies)
    : host_(host),
      id_(host.addApplication(*this)),
      times_(host.pools().traced),
      proxies_(proxies),
      routes_(links),
      streams_(streams),
      stream_(stream) {
  streams.attach(stream, *this);
}

void Kernels::launch(int gpu, std::size_t call, const TracedTime& after) {
  Kernel& kernel = kernels_[call][gpu];
  kernel.running = kernel.channels;
  if (kernel.operation == nullptr) return streams_.onFinish(gpu, stream_, after);
  const TracedTime start =
      after.then(launchTime(streams_.rankOn(gpu).host->gpu, *kernel.operation), Delay::Launch);
  for (int channel = 0; channel < std::ssize(kernel.blocks); ++channel) {
    kernel.blocks[channel].started = 0;
    kernel.blocks[channel].batch = -1;
    startNextBatch(gpu, call, channel, start);
  }
}

// False if the block has none left.
bool Kernels::startNextBatch(int gpu, std::size_t call, int channel, const TracedTime& start) {
  Block& block = kernels_[call][gpu].blocks[channel];
  while (block.running == 0) {
    if (block.started == block.workers.size() && block.batch >= block.last_on_demand) return false;
    ++block.batch;
    for (;
         block.started < block.workers.size() && workers_[block.workers[block.started]].batch == block.batch;
         ++block.started)
      startWorker(block.workers[block.started], block, start);
    if (block.batch == 0 || block.batch > block.last_on_demand) continue;
    supplied_.clear();
    supplier_->supply(streams_.rankOn(gpu).rank, call, channel, block.batch, supplied_);
    for (const std::uint32_t worker : supplied_) startWorker(worker, block, start);
  }
  return true;
}

void Kernels::startWorker(std::uint32_t worker, Block& block, const TracedTime& start) {
  Worker& state = workers_[worker];
  for (const std::uint32_t input : buffersOf(state).first(state.inputs)) {
    if (state.batch > 0 && buffers_[input].writer == kProxy) proxies_.begun(buffers_[input].stream, start);
  }
  ++block.running;
  state.running = true;
  state.index = 0;
  loadStep(worker, start);
}

// The worker takes the step's messages and slots that are there. The others go straight to it when they come.
void Kernels::loadStep(std::uint32_t worker, const TracedTime& earliest) {
  Worker& state = workers_[worker];
  state.step = state.operation->step(*state.program, state.index);
  state.start = earliest;
  state.decided_by = 0;
  std::uint16_t place = 0;
  if (awaitsInputs(state)) {
    forEachInput(state, [&](std::uint32_t input, std::uint32_t /*index*/) {
      take(state, ++place, buffers_[input].filled);
    });
  }
  forEachOutput(state, [&](std::uint32_t output, std::uint32_t /*index*/) {
    take(state, ++place, buffers_[output].free);
  });
  startIfReady(worker);
}

// Of equal times the earliest place decides, in whatever order they become known.
inline void Kernels::delayStart(Worker& worker, std::uint16_t place, const TracedTime& traced) {
  if (traced.at < worker.start.at || (traced.at == worker.start.at && place > worker.decided_by)) return;
  worker.start = traced;
  worker.decided_by = place;
}

inline void Kernels::take(Worker& worker, std::uint16_t place, Slots& slots) {
  if (slots.past > 0) {
    --slots.past;
  } else if (slots.times.empty()) {
    slots.awaited = place;
    ++worker.missing;
  } else {
    delayStart(worker, place, times_.pop(slots.times));
    if (!slots.flagged) return;
    const TracedTime& last = times_.pop(slots.times);
    if (last.at > worker.start.at) times_.push(worker.reading, TracedTime(last));
  }
}

// The start lies in the past when a flagged message was read while it came off the network.
inline void Kernels::startIfReady(std::uint32_t worker) {
  if (workers_[worker].missing == 0)
    host_.setAlarm(std::max(workers_[worker].start.at, host_.now()), id_, {0, worker, {}});
}

inline void Kernels::give(Slots& slots, std::uint32_t taker, const TracedTime& first,
                          const TracedTime& last) {
  const bool flagged = slots.flagged;
  if (slots.awaited > 0) {
    Worker& worker = workers_[taker];
    delayStart(worker, std::exchange(slots.awaited, 0), first);
    if (flagged && last.at > worker.start.at) times_.push(worker.reading, last);
    --worker.missing;
    return startIfReady(taker);
  }
  // One for each that is added keeps the queue short.
  if (!flagged && !slots.times.empty() && times_.front(slots.times).at <= host_.now()) {
    times_.pop(slots.times);
    ++slots.past;
  }
  times_.push(slots.times, first);
  if (flagged) times_.push(slots.times, last);
}

void Kernels::fillSlot(std::uint32_t buffer, const TracedTime& first, const TracedTime& last) {
  Buffer& filling = buffers_[buffer];
  if (filling.passed == 0) return give(filling.filled, filling.reader, first, last);
  const TracedTime passed =
      --filling.passed == 0 ? times_.pop(filling.last_passed) : times_.front(filling.last_passed);
  release(workers_[filling.reader], buffer, last.at > passed.at ? last : passed);
}

void Kernels::freeSlot(std::uint32_t buffer, const TracedTime& freed) {
  give(buffers_[buffer].free, buffers_[buffer].writer, freed, freed);
}

// Returns when the step's data has crossed its last link, if it uses any. A link idles while the connections
// that keep in step on it all spend their `overhead`, and each is charged its share of that. This is
// inferred from measured sweeps, not from NCCL's source.
inline std::optional<Time> Kernels::crossLinks(const Worker& worker, Time begin, Time overhead) {
  const Role& role = roles_[worker.role];
  bool crosses = false;
  Time end = begin;
  const auto cross = [&](std::span<const CallRoutes::Crossing> crossings, bool through_nvls, Bytes payload) {
    if (crossings.empty() || payload == Bytes()) return;
    crosses = true;
    Bytes size = nccl::wireBytes(role.protocol, payload);
    if (through_nvls) size = Bytes(roundToNearest(static_cast<double>(size.count()) / role.nvls_efficiency));
    for (const auto& [link, in_step, requests] : crossings) {
      end = std::max(end, link->carry(begin, requests ? size / GpuLinks::kRequestsInPacket : size));
      if (role.idles_links) link->free_at += overhead / in_step;
    }
  };
  forEachInput(worker, [&](std::uint32_t input, std::uint32_t index) {
    const Buffer& buffer = buffers_[input];
    cross(routes_.onRead(buffer.route), buffer.route.through_nvls, worker.step.sizeOn(index));
  });
  forEachOutput(worker, [&](std::uint32_t output, std::uint32_t index) {
    const Buffer& buffer = buffers_[output];
    cross(routes_.onWrite(buffer.route), buffer.route.through_nvls, worker.step.sizeOn(index));
  });
  return crosses ? std::optional(end) : std::nullopt;
}

// A block's sends and receives queue for its multiprocessor, so one that waits leaves it to the others.
inline Time Kernels::copyInTurn(const Worker& worker, Time begin) {
  Time& until = kernels_[worker.call][worker.gpu].blocks[worker.program->channel].copies_until;
  until = std::max(until, begin) + transferTime(worker.step.payload, roles_[worker.role].costs.block_copy);
  return until - begin;
}

// Returns when the step's first and last passes are written: at the pace of the thread block, of the links
// that it uses or of its slowest input.
inline Delivery Kernels::execute(Worker& worker) {
  const Role& role = roles_[worker.role];
  const StepCosts& costs = role.costs;
  const Bytes payload = worker.step.payload;
  const Bytes pass = costs.hasFlags() ? std::min(costs.pass, payload) : payload;
  const bool works = !worker.step.fused;
  const Time before = works ? costs.before : Time();
  const Time loading = works ? loadingTime(costs, worker.step) : Time();
  Delivery written{worker.start, {}};
  const TracedTime& begin = written.first.until(worker.start.at + before, Delay::GpuSteps);
  const std::optional<Time> crossed = crossLinks(worker, begin.at, before + loading + costs.after);
  Time copying =
      works ? copyingTime(costs, *worker.program, worker.step, loading, crossed.has_value()) : Time();
  if (costs.block_copy > Rate()) copying = std::max(copying, copyInTurn(worker, begin.at));
  // A step that began in the past books its links after others that used them since, which did not hold it
  // up.
  const Time duration = std::max(copying, crossed.value_or(begin.at) - std::max(begin.at, host_.now()));
  // Links that set the pace still stand idle while the thread block loads.
  const Delay pace = duration > copying ? Delay::GpuLinks : Delay::GpuCopy;
  const double idle = pace == Delay::GpuLinks && role.idles_links ? ratio(loading, duration) : 0;
  const auto spend = [&](TracedTime& traced, Time time) {
    const Time end = traced.at + time;
    if (idle > 0) traced.until(traced.at + scaledBy(time, idle), Delay::GpuCopy);
    traced.until(end, pace);
  };
  worker.copying += copying;
  const Time pass_time = pass == payload ? duration : scaledBy(duration, ratio(pass, payload));
  TracedTime& last = written.last = begin;
  spend(last, duration);
  while (!worker.reading.empty()) {
    const TracedTime& read = times_.pop(worker.reading);
    if (read.at + before + pass_time <= last.at) continue;
    last = read;
    spend(last.until(read.at + before, Delay::GpuSteps), pass_time);
  }
  last.until(crossed.value_or(begin.at), Delay::GpuLinks).until(host_.now(), Delay::GpuSteps);
  if (pass == payload) {
    written.first = last;
  } else {
    spend(written.first, pass_time);
  }
  return written;
}

inline Time Kernels::hopOf(const Worker& worker, const Buffer& buffer) const {
  if (buffer.route.through_nvls) return roles_[worker.role].nvls_hop;
  return buffer.route.leavesGpu() ? roles_[worker.role].costs.hop : Time();
}

void Kernels::release(const Worker& reader, std::uint32_t buffer, const TracedTime& read) {
  if (buffers_[buffer].writer == kProxy) return proxies_.consumed(buffers_[buffer].stream, read);
  freeSlot(buffer, read.then(hopOf(reader, buffers_[buffer]), Delay::GpuLinks));
}

// Its slot is free once it has come and the reader has gone past it, in either order.
void Kernels::passEmptyMessage(const Worker& reader, std::uint32_t buffer, const TracedTime& end) {
  Buffer& passing = buffers_[buffer];
  if (passing.filled.times.empty()) {
    if (passing.passed++ > 0) times_.pop(passing.last_passed);
    times_.push(passing.last_passed, end);
    return;
  }
  times_.pop(passing.filled.times);
  TracedTime read = times_.pop(passing.filled.times);
  read.follow(end);
  release(reader, buffer, read);
}

// Returns when the worker is free for its next step.
inline TracedTime Kernels::handOn(const Worker& worker, const Delivery& written) {
  const Role& role = roles_[worker.role];
  Time after = role.costs.after;
  if (role.costs.fence > Time()) {
    forEachOutput(worker, [&](std::uint32_t output, std::uint32_t /*index*/) {
      if (buffers_[output].reader == kProxy) after = role.costs.after + role.costs.fence;
    });
  }
  TracedTime end = written.last.then(after, Delay::GpuSteps);
  const bool awaited = awaitsInputs(worker);
  forEachInput(worker, [&](std::uint32_t input, std::uint32_t /*index*/) {
    awaited ? release(worker, input, end) : passEmptyMessage(worker, input, end);
  });
  forEachOutput(worker, [&](std::uint32_t output, std::uint32_t index) {
    const Buffer& buffer = buffers_[output];
    const Time hop = hopOf(worker, buffer);
    if (buffer.reader == kProxy) {
      return proxies_.produced(buffer.stream,
                               end.then(role.costs.late_fence, Delay::GpuSteps).then(hop, Delay::GpuLinks),
                               nccl::wireBytes(role.protocol, worker.step.sizeOn(index)));
    }
    TracedTime last = written.last.then(hop, Delay::GpuLinks);
    last.until(last.at + role.costs.late_fence, Delay::GpuSteps);
    if (!buffer.filled.flagged) return fillSlot(output, last, last);
    fillSlot(output, written.first.then(hop, Delay::GpuLinks), last);
  });
  return end;
}

void Kernels::retire(Worker& worker, const TracedTime& finish) {
  // The next batch may move or replace it.
  const int gpu = worker.gpu, channel = worker.program->channel;
  const std::size_t call = worker.call;
  worker.running = false;
  Kernel& kernel = kernels_[call][gpu];
  Block& block = kernel.blocks[channel];
  block.finish.follow(finish);
  if (--block.running > 0 || startNextBatch(gpu, call, channel, block.finish)) return;
  kernel.finish.follow(block.finish);
  if (--kernel.running == 0) streams_.onFinish(gpu, stream_, kernel.finish);
}

// For `take` at this end of the buffer, and `give` to its other.
inline void Kernels::prefetchEnds(const Buffer& buffer, const Slots& taken, const Slots& given,
                                  std::uint32_t other) const {
  routes_.prefetch(buffer.route);
  if (taken.past == 0) times_.prefetchFront(taken.times);
  if (other == kProxy) return proxies_.prefetchStream(buffer.stream);
  given.awaited > 0 ? sim::prefetchLines(&workers_[other].start, 2) : times_.prefetchFront(given.times);
}

void Kernels::prefetchFor(const Alarm& alarm, int stage) const {
  const Worker& worker = workers_[alarm.tag];
  if (stage == 0) {
    sim::prefetch(worker);
    routes_.prefetch({});
  } else if (stage == 1) {
    sim::prefetch(*worker.program);
    sim::prefetch(roles_[worker.role]);
    sim::prefetchLine(attached_.data() + worker.first_buffer);
  } else if (stage == 2) {
    for (const std::uint32_t buffer : buffersOf(worker)) prefetchBuffer(buffer);
    routes_.prefetchLinks();
  } else {
    for (const std::uint32_t input : buffersOf(worker).first(worker.inputs))
      prefetchEnds(buffers_[input], buffers_[input].filled, buffers_[input].free, buffers_[input].writer);
    for (const std::uint32_t output : buffersOf(worker).last(worker.outputs))
      prefetchEnds(buffers_[output], buffers_[output].free, buffers_[output].filled, buffers_[output].reader);
  }
}

void Kernels::onAlarm(const Alarm& alarm) {
  Worker& worker = workers_[alarm.tag];
  const TracedTime end = handOn(worker, execute(worker));
  if (++worker.index < worker.program->steps) {
    loadStep(alarm.tag, end);
  } else {
    retire(worker, end);
  }
}

Kernels::Busiest Kernels::busiestWorker() const {
  const auto paceOf = [](Bytes size, Time time) {
    return gigabytesPerSecond(static_cast<double>(size.count()) / toMicroseconds(time) / 1000);
  };
  Busiest busiest;
  for (const Worker& worker : workers_) {
    if (worker.copying <= busiest.copying) continue;
    const StepCosts& costs = roles_[worker.role].costs;
    const auto leaves_gpu = [&](std::uint32_t buffer) { return buffers_[buffer].route.leavesGpu(); };
    const Rate copy = std::ranges::any_of(buffersOf(worker), leaves_gpu)
                          ? std::min(costs.remote_copy, costs.local_copy)
                          : costs.local_copy;
    busiest = {worker.gpu, worker.program->channel, worker.copying, std::max(copy, costs.block_copy)};
    if (costs.block_copy == Rate() && costs.each_round > transferTime(costs.round, copy))
      busiest.rate = paceOf(costs.round, costs.each_round);
    busiest.reads_host_memory =
        costs.host_read > Rate() && (costs.hasFlags() || costs.host_read < busiest.rate);
    if (busiest.reads_host_memory)
      busiest.rate =
          costs.hasFlags() ? paceOf(costs.pass, costs.each_pass + costs.host_wait) : costs.host_read;
  }
  return busiest;
}

}  // namespace fabsim

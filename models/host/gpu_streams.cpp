#include "models/host/gpu_streams.hpp"

#include <algorithm>
#include <utility>

#include "models/host/kernels.hpp"

namespace fabsim {

GpuStreams::GpuStreams(HostDevice& host, const GpuProgram& program, std::vector<int> ranks, int streams)
    : host_(host),
      program_(program),
      ranks_(std::move(ranks)),
      id_(host.addApplication(*this)),
      kernels_(streams),
      streams_(ranks_.size() * streams) {}

void GpuStreams::start(Time time) {
  for (Stream& stream : streams_) stream.free = {time};
  for (int gpu = 0; gpu < gpus(); ++gpu) startReadyTasks(gpu);
}

std::int64_t GpuStreams::mostStarted() const {
  std::int64_t most = 0;
  for (const Stream& stream : streams_)
    most = std::max(most, std::ssize(stream.finishes) + (stream.busy ? 1 : 0));
  return most;
}

void GpuStreams::startReadyTasks(int gpu) {
  for (int stream = 0; stream < std::ssize(kernels_); ++stream) startIfReady(gpu, stream);
}

void GpuStreams::startIfReady(int gpu, int stream) {
  Stream& state = streams_[indexOf(gpu, stream)];
  const std::int64_t index = std::ssize(state.finishes);
  if (state.busy || index >= limit_) return;
  const std::optional<Task> task = program_.task(ranks_[gpu], stream, index);
  if (!task) return;
  for (const Task::Ref& earlier : task->after) {
    const std::vector<TracedTime>& finished = finishes(gpu, earlier.stream);
    if (earlier.index >= std::ssize(finished)) return;
    state.free.follow(finished[earlier.index]);
  }
  state.busy = true;
  if (task->call) return kernels_[stream]->launch(gpu, *task->call, state.free);
  state.free = state.free.then(task->compute, Delay::Compute);
  host_.setAlarm(state.free.at, id_, {0, static_cast<std::uint32_t>(indexOf(gpu, stream)), {}});
}

void GpuStreams::onFinish(int gpu, int stream, const TracedTime& finish) {
  Stream& state = streams_[indexOf(gpu, stream)];
  state.busy = false;
  state.free = state.finishes.emplace_back(finish);
  startReadyTasks(gpu);
}

void GpuStreams::onAlarm(const Alarm& alarm) {
  const auto gpu = static_cast<int>(alarm.tag / kernels_.size());
  const auto stream = static_cast<int>(alarm.tag % kernels_.size());
  onFinish(gpu, stream, streams_[alarm.tag].free);
}

}  // namespace fabsim

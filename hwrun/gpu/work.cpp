#include "hwrun/gpu/work.hpp"

#include <sched.h>

#include <algorithm>

namespace fabsim::hwrun {

void GpuWork::checkHealth() const {
  for (const Communicator& communicator : communicators_) communicator.checkHealth();
}

double GpuWork::run(std::int64_t first, std::int64_t end) {
  const double start = nowUs();
  for (std::int64_t position = first; position < end; ++position) queue(position);
  wait();
  return nowUs() - start;
}

cudaStream_t GpuWork::addStream() {
  check(cudaStreamCreateWithFlags(&streams_.emplace_back(), cudaStreamNonBlocking), "create a stream");
  return streams_.back();
}

bool GpuWork::idle() const {
  return std::ranges::all_of(streams_, [](cudaStream_t each) { return hasFinished(cudaStreamQuery(each)); });
}

// cudaStreamSynchronize would never return after a network error.
void GpuWork::wait() const {
  for (; !idle(); sched_yield()) checkHealth();
}

std::vector<cudaEvent_t> createEvents(std::size_t count) {
  std::vector<cudaEvent_t> events(count);
  for (cudaEvent_t& event : events)
    check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "create an event");
  return events;
}

bool hasFinished(cudaError_t state) {
  if (state != cudaErrorNotReady) check(state, "finish the operation");
  return state == cudaSuccess;
}

}  // namespace fabsim::hwrun

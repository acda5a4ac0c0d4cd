#pragma once

#include <memory>

#include "hwrun/gpu/communicator.hpp"

namespace fabsim::hwrun {

// One GPU's part in a job that calls NCCL. Everything throws Failure.
// All ranks of the job count the same positions, length() to an iteration, and can stop after any of them.
class GpuWork {
 public:
  explicit GpuWork(const GpuUse& use) : use_(use) { selectGpu(use.gpu, use.shared); }
  GpuWork(const GpuWork&) = delete;
  GpuWork& operator=(const GpuWork&) = delete;
  virtual ~GpuWork() = default;

  const GpuUse& use() const { return use_; }
  std::vector<Communicator>& communicators() { return communicators_; }

  // After its communicators have been joined.
  virtual void connect() {}
  // What is queued from now on.
  virtual void choose(const Operation& /*operation*/) {}
  // Just before it is timed.
  virtual void arm() {}
  // Runs it once, with the profiler. Returns how many elements were wrong.
  virtual std::int64_t runChecked(const Operation& operation) = 0;

  virtual std::int64_t length() const { return 1; }
  virtual void queue(std::int64_t position) = 0;

  // In the background enough stays queued to leave no gap, and so little that queueing never blocks.
  virtual bool hasRoomFor(std::int64_t position) = 0;
  virtual std::int64_t finishedIterations(std::int64_t queued) = 0;

  void checkHealth() const;
  // Queues positions back to back and waits once, by the host's clock, as nccl-tests does. In microseconds.
  double run(std::int64_t first, std::int64_t end);

 protected:
  // The first streams are those of the communicators.
  void addCommunicator(int rank, int ranks) { communicators_.emplace_back(rank, ranks, addStream()); }
  cudaStream_t addStream();
  cudaStream_t stream(std::size_t index) const { return streams_[index]; }

  bool idle() const;
  void wait() const;

 private:
  GpuUse use_;
  std::vector<Communicator> communicators_;
  std::vector<cudaStream_t> streams_;
};

// None of them is timed.
std::vector<cudaEvent_t> createEvents(std::size_t count);

// For what a query of a stream or an event returns.
bool hasFinished(cudaError_t state);

std::unique_ptr<GpuWork> openCollective(const CollectivePart& part);
std::unique_ptr<GpuWork> openStep(StepPart part);

}  // namespace fabsim::hwrun

#pragma once

#include <deque>
#include <vector>
#include "models/workload/communicator_wiring.hpp"
#include "models/workload/load.hpp"

namespace fabsim {

// A program on a job's GPUs. Its communicators last as long as it does, with their connections and their
// congestion state. All methods are for use between the engine's windows, and `start` between its runs.
class ProgramRun {
 public:
  // The job, the program and the communicators must outlive it. Its receivers get ready at `start`.
  ProgramRun(Network& network, const NcclJob& job, const GpuProgram& program, std::vector<StreamPlan> streams,
             Time start = {}, const RailSubset* subset = nullptr);

  // Every stream must be idle. Each goes on with its next task.
  void start(Time time);

  // For a barrier: no stream goes past so many tasks.
  void holdAfter(std::int64_t tasks);
  std::int64_t mostStarted() const;

  // Those that are simulated: of a subset, one a host.
  int ranks() const { return static_cast<int>(gpus_.size()); }
  const std::vector<TracedTime>& finishes(int rank, int stream) const {
    return gpus_[rank].first->finishes(gpus_[rank].second, stream);
  }

  // Among the thread blocks, and the links between GPUs that only this job uses.
  std::optional<Load> busiest(Time elapsed) const;

 private:
  struct JobHost {
    JobHost(HostDevice& host, const GpuProgram& program, std::vector<int> ranks, int stream_count)
        : device(host), links(host), streams(host, program, std::move(ranks), stream_count) {}

    HostDevice& device;
    GpuLinks links;
    GpuStreams streams;
    std::deque<CommunicatorHost> communicators;
  };

  std::vector<StreamPlan> streams_;
  std::deque<JobHost> hosts_;
  std::vector<std::pair<const GpuStreams*, int>> gpus_;
};

}  // namespace fabsim

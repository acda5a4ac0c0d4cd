#pragma once

#include <algorithm>

#include "scenarios/host.hpp"
#include "scenarios/ranks.hpp"

namespace fabsim {

// TrainingStep::slowdowns. `slowdown(rank, gpu)` leaves out the speeds of a host's single GPUs.
template <class Slowdown>
std::vector<double> slowdownsOf(const std::vector<Host>& hosts, const NcclJob& job, Slowdown slowdown) {
  std::vector<double> slowdowns(rankCount(job));
  for (int rank = 0; rank < rankCount(job); ++rank) {
    const RankPlace place = placeOf(job, rank);
    const GpuCompute& gpu = hosts[place.host].gpu.compute;
    slowdowns[rank] = slowdown(rank, gpu) / (gpu.gpu_speeds.empty() ? 1 : gpu.gpu_speeds[place.gpu]);
  }
  if (std::ranges::count(slowdowns, 1.0) == rankCount(job)) slowdowns.clear();
  return slowdowns;
}

}  // namespace fabsim

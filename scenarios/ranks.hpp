#pragma once

#include "scenarios/job.hpp"

// Where a job's ranks are. Nothing else turns a rank into a place, or back.
namespace fabsim {

struct RankPlace {
  int domain = 0;    // of NVLink, which is NCCL's node; today each host is one
  int position = 0;  // of its host among the job's
  int host = 0;
  int gpu = 0;
};

inline int rankCount(const NcclJob& job) { return static_cast<int>(job.hosts.size()) * job.gpus; }

inline RankPlace placeOf(const NcclJob& job, int rank) {
  const int position = rank / job.gpus;
  return {position, position, job.hosts[position], rank % job.gpus};
}

inline int rankAt(const NcclJob& job, int position, int gpu) { return position * job.gpus + gpu; }

}  // namespace fabsim

#pragma once

#include <cuda_runtime_api.h>
#include <nccl.h>

#include "hwrun/protocol.hpp"

namespace fabsim::hwrun {

// Throws Failure unless `result` is success.
void check(cudaError_t result, const char* doing);

// With one visible GPU, the launcher has already chosen. With `wraps`, ranks go round the GPUs that there
// are.
void selectGpu(int index, bool wraps);

void* allocateOnGpu(std::size_t bytes);

// Of the selected GPU, without ids.
GpuReport describeGpu();

struct Buffers {
  char* send;
  char* receive;
};

// One rank of an NCCL communicator, on a stream. Everything throws Failure.
// Only leave() tidies up: after an error that could hang, and the process is ended instead.
class Communicator {
 public:
  Communicator(int rank, int ranks, cudaStream_t stream) : rank_(rank), ranks_(ranks), stream_(stream) {}

  // The first rank makes the id that all join by.
  bool leads() const { return rank_ == 0; }
  std::string makeId() const;
  void join(std::string_view group_id);
  void leave();

  void queue(const NcclCall& call, const Buffers& buffers);
  void checkHealth() const;

 private:
  void checkNccl(ncclResult_t result, const char* doing) const;
  void exchange(const NcclCall& call, Buffers buffers);

  int rank_, ranks_;
  cudaStream_t stream_;
  ncclComm_t communicator_ = nullptr;
};

}  // namespace fabsim::hwrun

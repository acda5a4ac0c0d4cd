#pragma once

#include <cuda_runtime_api.h>
#include <nccl.h>

#include "hwrun/gpu/pattern.hpp"

namespace fabsim::hwrun {

// Throws Failure unless `result` is success.
void check(cudaError_t result, const char* doing);

// With one visible GPU, the launcher has already chosen. With `wraps`, ranks go round the GPUs that there
// are.
void selectGpu(int index, bool wraps);

void* allocateOnGpu(std::size_t bytes);

// One rank of an NCCL communicator, with its stream and buffers. Everything throws Failure.
// Only leave() tidies up: after an error that could hang, and the process is ended instead.
class Communicator {
 public:
  explicit Communicator(const CollectivePart& part);

  GpuReport report() const;
  void join(std::string_view group_id);
  void leave();

  // Successive iterations use different parts of the buffers, as in nccl-tests, so that caches do not help.
  void queue(const Operation& operation, std::int64_t iteration);
  void wait() const;
  void checkHealth() const;
  cudaStream_t stream() const { return stream_; }

  // For iteration 0: writes the input, and spoils the place of the result.
  void prepare(const Operation& operation);
  std::int64_t countWrong(const Operation& operation) const;

 private:
  struct Buffers {
    char* send;
    char* receive;
  };

  void checkNccl(ncclResult_t result, const char* doing) const;
  Buffers buffersOf(const Operation& operation, std::int64_t iteration) const;
  void exchange(const Buffers& buffers, std::int64_t count);
  void fill(char* buffer, std::int64_t elements);

  CollectivePart part_;
  Pattern pattern_;
  std::int64_t element_;
  ncclDataType_t type_;
  char* send_ = nullptr;
  char* receive_ = nullptr;
  cudaStream_t stream_ = nullptr;
  ncclComm_t communicator_ = nullptr;
};

}  // namespace fabsim::hwrun

#pragma once

#include <boost/container/small_vector.hpp>
#include <cstdint>
#include <optional>

#include "sim/units.hpp"

namespace fabsim {

// One entry of a GPU's stream: a call of NCCL, or computing.
struct Task {
  struct Ref {
    int stream = 0;
    std::int64_t index = 0;
  };

  std::optional<std::size_t> call{};  // among those that the stream's communicator was connected for
  Time compute{};
  boost::container::small_vector<Ref, 1> after{};  // on the same GPU's other streams
};

// Computing keeps so much of its speed, however many of NCCL's kernels run beside it. Assumed.
inline constexpr double kLeastComputeSpeed = 0.5;

// What a job's GPUs are to do. A stream takes its tasks in order, and has at most one communicator, whose
// ranks all make the same calls. Tasks are computed on demand, from several threads.
class GpuProgram {
 public:
  virtual ~GpuProgram() = default;

  // Nothing past the stream's end. A stream without an end must come back to each of its calls.
  virtual std::optional<Task> task(int rank, int stream, std::int64_t index) const = 0;

  // Of its speed, what computing loses to each of NCCL's thread blocks.
  virtual double channelShare() const { return 0; }
};

}  // namespace fabsim

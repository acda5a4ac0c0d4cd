#pragma once

#include <unordered_map>

#include "scenarios/import/traces/recording.hpp"

namespace fabsim::traces {

// The events of a PyTorch profiler trace that bear on timing. Times are in microseconds. CUDA numbers the
// calls of its API in order, and gives what each causes on the GPU the same number, its correlation.
struct Profile {
  struct ApiCall {
    enum class Kind { Other, StreamWait, StreamSync, EventSync, DeviceSync };

    double start = 0, end = 0;
    std::int64_t correlation = 0;
    int thread = 0;
    Kind kind = Kind::Other;
  };

  struct Kernel {
    double start = 0, end = 0;
    std::int64_t correlation = 0;
    int stream = 0;  // from 1
    bool nccl = false;
  };

  // PyTorch's record of a call, which its kernel's launch is in or follows.
  struct Announcement {
    double start = 0, end = 0;
    RecordedCall call{};
  };

  // `stream`, or else the CPU, waits for what `source` had been given before the API call `before`.
  struct Wait {
    int stream = 0, source = 0;
    std::int64_t before = 0;
  };

  struct Step {
    double start = 0, end = 0;
    std::int64_t number = 0;
  };

  // Each in order.
  std::vector<ApiCall> api_calls;
  std::vector<Kernel> kernels;
  std::vector<Announcement> announcements;
  std::vector<Announcement> work_waits;  // of Work::wait, which holds the caller's stream; they have no call
  std::vector<Step> steps;

  std::unordered_map<std::int64_t, Wait> waits;  // by correlation; only with enable_cuda_sync_events
  int streams = 0;
};

// Fills in the recording's ops, calls and steps.
void traceOps(const Profile& profile, Recording& recording);

}  // namespace fabsim::traces

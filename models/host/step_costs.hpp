#pragma once

#include "models/nccl/operation.hpp"
#include "scenarios/host.hpp"

namespace fabsim {

// What each step costs one worker, before it waits for any link.
struct StepCosts {
  Time before, after;  // its work on barriers and counters, either side of the data
  Time hop;
  Rate remote_copy;  // where another GPU takes part
  Rate local_copy;   // from one source to one destination, with its share of the thread block
  Bytes pass;        // what its threads read, and then write with flags, at once; zero in Simple
  Time each_pass;
  Time fence;       // before it tells a proxy
  Time late_fence;  // before it tells any reader, while it goes on with its next step

  // Where it receives through host memory: what each pass waits longer, and the most that it reads.
  Time host_wait{};
  Rate host_read{};

  // Of a send or a receive.
  Rate block_copy{};  // what all of its thread block's copy together; zero if it copies apart from them

  // Of those, and of a part of a divided thread block. In Simple its warps load a round at once, and wait.
  Bytes round{};
  Time each_round{};

  bool hasFlags() const { return pass > Bytes(); }
  bool operator==(const StepCosts&) const = default;
};

// `uses_nic`: one of the worker's connections does.
StepCosts stepCostsOf(const Gpu& gpu, const nccl::Operation& operation, const nccl::Worker& worker,
                      bool uses_nic);

void receiveThroughHostMemory(StepCosts& costs, const Host& host, nccl::Protocol protocol);

// What a step with flags waits for memory, in all its passes.
Time loadingTime(const StepCosts& costs, const nccl::Step& step);

// What the worker takes to move the step's data, `loading` included, unless a link or another worker holds it
// up.
Time copyingTime(const StepCosts& costs, const nccl::Worker& worker, const nccl::Step& step, Time loading,
                 bool leaves_gpu);

// From the end of a kernel to the first step of the next.
Time launchTime(const Gpu& gpu, const nccl::Operation& operation);

}  // namespace fabsim

#pragma once

#include <memory>
#include "models/workload/program_run.hpp"
#include "models/workload/workload.hpp"

namespace fabsim {

enum class Repetition {
  AsTimed,  // the job's iterations, after a warm-up if that matters
  Once,
  ForEver,
};

// Without its times.
Point pointOf(const nccl::Operation& operation);

// Whether switches mark packets, and one of the job's NICs reacts.
bool canCutRates(const Scenario& scenario, const CollectiveJob& job);

// nccl-tests' program: one call again and again, timed as it does. If it `may_stop`, it is done as soon as an
// iteration leaves everything as it found it.
std::unique_ptr<Workload> repeatCollective(Network& network, std::size_t job, CollectiveCall call,
                                           Repetition repetition, bool may_stop,
                                           const RailSubset* subset = nullptr);

}  // namespace fabsim

#pragma once

#include <span>
#include "models/nccl/communicator.hpp"
#include "models/workload/job_result.hpp"
#include "models/workload/step_record.hpp"
#include "scenarios/step.hpp"

namespace fabsim {

// The step again, with each call taking as long as it did in `record`, and only the first so many kinds of
// traffic taking any time. The step may differ from the record's in how long it computes.
StepRecord replayStep(const TrainingStep& step, const StepRecord& record, std::size_t kinds);

// Whether its tasks can all finish.
bool canFinish(const TrainingStep& step);

// What the step's time went to. Calls inside a host are charged the time that ranks spend in them and do not
// compute. The bubble is what else an instant network leaves, and each kind of traffic on the network is
// charged the time that it then adds to those before it.
StepTimes splitStep(const TrainingStep& step, std::span<const nccl::Communicator> communicators,
                    const StepRecord& record);

}  // namespace fabsim

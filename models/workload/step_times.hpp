#pragma once

#include "models/workload/job_result.hpp"
#include "models/workload/step_record.hpp"
#include "scenarios/step.hpp"

namespace fabsim {

// The step again, with each call taking as long as it did in `record`, and only the first so many kinds of
// traffic taking any time. The step may differ from the record's in how long it computes.
StepRecord replayStep(const TrainingStep& step, const StepRecord& record, std::size_t kinds);

// Whether its tasks can all finish.
bool canFinish(const TrainingStep& step);

// What the step's time went to.
StepTimes splitStep(const TrainingStep& step, const StepRecord& record);

}  // namespace fabsim

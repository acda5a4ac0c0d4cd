#include "scenarios/step.hpp"

#include "scenarios/training/generator.hpp"
#include "scenarios/training/training.hpp"

namespace fabsim {

bool StepJob::operator==(const StepJob& other) const {
  const auto same = [](const auto& a, const auto& b) { return a == b || (a && b && *a == *b); };
  return NcclJob::operator==(other) && same(training, other.training) && same(recorded, other.recorded);
}

std::shared_ptr<const TrainingStep> stepOf(const Scenario& scenario, const Job& job) {
  const StepJob& work = std::get<StepJob>(job.work);
  return work.training ? std::make_shared<const TrainingStep>(training::generateStep(scenario, job))
                       : work.recorded;
}

}  // namespace fabsim

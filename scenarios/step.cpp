#include "scenarios/step.hpp"

#include "scenarios/scenario.hpp"

namespace fabsim {

bool StepJob::operator==(const StepJob& other) const {
  const auto same = [](const auto& a, const auto& b) { return a == b || (a && b && *a == *b); };
  return NcclJob::operator==(other) && training == other.training && same(recorded, other.recorded);
}

std::shared_ptr<const TrainingStep> stepOf(const Scenario& /*scenario*/, const Job& job) {
  return std::get<StepJob>(job.work).recorded;
}

}  // namespace fabsim

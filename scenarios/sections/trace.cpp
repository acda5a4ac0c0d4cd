#include "scenarios/sections/trace.hpp"

namespace fabsim::input {

void readTrace(const Section& job, StepJob& /*work*/, Findings& /*findings*/) {
  refuseAsNotModelled(job.get("trace"), "a recorded step");
}

}  // namespace fabsim::input

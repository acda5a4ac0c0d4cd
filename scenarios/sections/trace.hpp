#pragma once

#include "scenarios/format/findings.hpp"
#include "scenarios/format/section.hpp"
#include "scenarios/format/yaml.hpp"
#include "scenarios/host.hpp"
#include "scenarios/job.hpp"

namespace fabsim::input {

// Reads the job's `trace`, a list of absolute paths, into `work.recorded`. `work` has its hosts and GPUs.
void readTrace(const Section& job, const std::vector<Host>& hosts, FileTexts& files, StepJob& work,
               Findings& findings);

}  // namespace fabsim::input

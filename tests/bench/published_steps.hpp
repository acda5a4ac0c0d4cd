#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "models/workload/step_record.hpp"
#include "scenarios/scenario.hpp"

namespace fabsim::testing {

// A published training run.
struct PublishedStep {
  std::string source, series;
  int gpus = 0;
  double seconds = 0;
  std::string work;  // equal for rows in which each GPU has the same to do
  std::string yaml;
};

// Series by series, from the smallest run up, without the rows that are marked as suspect.
std::vector<PublishedStep> readPublishedSteps(const std::filesystem::path& folder);

// How long the scenario's calls take: from the folder if they are there, or else simulated and left there.
StepRecord callTimesOf(const std::string& yaml, const std::filesystem::path& cache);

}  // namespace fabsim::testing

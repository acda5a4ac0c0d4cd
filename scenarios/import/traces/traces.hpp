#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "scenarios/step.hpp"

namespace fabsim::traces {

struct RecordedStep {
  int world = 0;
  std::shared_ptr<const TrainingStep> step{};  // null if the recording's world is not the one asked for
  std::vector<Finding> findings{};             // without keys
};

// The steady step in these files and folders, for a job of `world` GPUs. Throws InputError "file: cause".
RecordedStep readRecordedStep(const std::vector<std::filesystem::path>& paths, int world);

// Keeps each variant of a scenario from parsing its traces again. It may be called from several threads.
class StepCache {
 public:
  RecordedStep read(const std::vector<std::filesystem::path>& paths, int world);

 private:
  std::mutex mutex_;
  std::map<std::pair<std::vector<std::filesystem::path>, int>, RecordedStep> steps_;
};

}  // namespace fabsim::traces

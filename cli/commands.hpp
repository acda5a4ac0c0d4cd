#pragma once

#include <string>
#include <vector>

// The subcommands. Each returns its exit code, and throws InputError for bad input.
namespace fabsim::cli {

enum ExitCode { Done = 0, BadNews = 1, BadInput = 2, Fault = 3, Interrupted = 130 };

struct ScenarioArguments {
  std::string file;
  std::vector<std::string> settings;
  std::string json;  // a file, "-", or empty for none
};

ExitCode runCommand(const ScenarioArguments& arguments, int threads);
ExitCode scheduleCommand(const ScenarioArguments& arguments);
ExitCode resolveCommand(const ScenarioArguments& arguments);
ExitCode initCommand(const std::string& file, bool force);

}  // namespace fabsim::cli

#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "scenarios/import/import.hpp"
#include "scenarios/import/source.hpp"

// Each adds what it finds to `into`, and throws InputError. Those of text mark the lines that they take.
namespace fabsim::importer {

void readNcclTests(Source& source, Imported& into);
void readPerftest(Source& source, Imported& into);

// Returns false for JSON that holds no measurement.
bool readJson(const std::string& text, const std::string& name, Imported& into);

// The command that started nccl-tests, as a shell or a script echoes it into a log.

struct TestCommand {
  std::map<std::string, std::string> variables;  // those of NCCL
  std::map<std::string, std::string> others;     // that are set before another command
  std::vector<std::string> arguments;            // of the test itself, and not of its launcher
};

// Absent unless the text is a command that runs one of the tests. A sentence about one is not.
std::optional<TestCommand> testCommandIn(const std::string& text);

// Makes every launch wait for its kernel, unless it is 0.
inline constexpr const char* kLaunchBlocking = "CUDA_LAUNCH_BLOCKING";

// NAME=VALUE for that and each of NCCL's variables that the text sets, if it is a command.
std::map<std::string, std::string> variablesIn(const std::string& text);

// "all_reduce" for a text that mentions all_reduce_perf and no other test; otherwise empty.
std::string collectiveNamedIn(const std::string& text);

// How these arguments make the times other than those of plain operations back to back, averaged over the
// ranks.
std::vector<std::string> unmodelledMethodsOf(const std::vector<std::string>& arguments);

}  // namespace fabsim::importer

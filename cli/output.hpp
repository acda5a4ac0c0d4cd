#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

namespace fabsim::cli {

struct ScenarioArguments {
  std::string file;
  std::vector<std::string> settings;
  std::string json;  // a file, "-", or empty for none
};

// "-" is standard output. Throws InputError if the text could not be written.
void writeText(const std::string& file, const std::string& text);

// Finds out before a long run that a flag's output could not be saved. It changes nothing in the file.
void checkTarget(const std::string& target, const std::string& flag, const ScenarioArguments& arguments);

// For commands that read several files: each flag's output must be a file of its own, and none of `inputs`.
void checkTargets(const std::map<std::string, std::string>& targets, const std::vector<std::string>& inputs);

// On standard error.
void printNotes(const std::vector<std::string>& notes);

// Text goes to standard output, unless the JSON does.
void writeAnswer(const ScenarioArguments& arguments, const std::function<std::string()>& text,
                 const std::function<std::string()>& json);

}  // namespace fabsim::cli

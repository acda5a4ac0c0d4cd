#pragma once

#include <functional>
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

// Text goes to standard output, unless the JSON does.
void writeAnswer(const ScenarioArguments& arguments, const std::function<std::string()>& text,
                 const std::function<std::string()>& json);

}  // namespace fabsim::cli

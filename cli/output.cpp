#include "cli/output.hpp"

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <system_error>

#include "scenarios/input_error.hpp"

namespace fabsim::cli {
namespace {

void checkWritten(std::ostream& stream, const std::string& name) {
  if (!stream.flush()) throw InputError(name + ": cannot write: " + std::generic_category().message(errno));
}

}  // namespace

void writeText(const std::string& file, const std::string& text) {
  if (file == "-") {
    checkWritten(std::cout << text, "standard output");
  } else {
    std::ofstream stream(file);
    checkWritten(stream << text, file);
  }
}

void checkTarget(const std::string& target, const std::string& flag, const ScenarioArguments& arguments) {
  if (target.empty() || target == "-") return;
  std::error_code absent;
  if (std::filesystem::equivalent(target, arguments.file, absent)) {
    throw InputError(target + ": " + flag + " would overwrite the scenario");
  }
  std::ofstream stream(target, std::ios::app);
  checkWritten(stream, target);
}

void checkTargets(const std::map<std::string, std::string>& targets, const std::vector<std::string>& inputs) {
  std::vector<std::string> taken = inputs;
  for (const auto& [flag, target] : targets) {
    if (target.empty()) continue;
    for (const std::string& other : taken) {
      std::error_code absent;
      if (std::filesystem::equivalent(target, other, absent) || (target == other && target != "-"))
        throw InputError(target + ": " + flag + " would overwrite an input, or another output");
    }
    taken.push_back(target);
    const std::filesystem::path folder = std::filesystem::absolute(target).parent_path();
    if (target != "-" && !std::filesystem::is_directory(folder))
      throw InputError(target + ": cannot write: there is no such folder");
  }
}

void printNotes(const std::vector<std::string>& notes) {
  for (const std::string& note : notes) std::cerr << note << '\n';
}

void writeAnswer(const ScenarioArguments& arguments, const std::function<std::string()>& text,
                 const std::function<std::string()>& json) {
  if (!arguments.json.empty()) {
    const std::string answer = json();
    checkTarget(arguments.json, "--json", arguments);
    writeText(arguments.json, answer);
  }
  if (arguments.json != "-") writeText("-", text());
}

}  // namespace fabsim::cli

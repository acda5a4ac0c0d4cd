#include "scenarios/env_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "scenarios/format/limits.hpp"
#include "scenarios/format/text.hpp"
#include "scenarios/format/yaml_reader.hpp"
#include "scenarios/input_error.hpp"

namespace fabsim {
namespace {

using Command = std::vector<std::string>;

[[noreturn]] void refuse(const std::string& place, std::string_view cause) {
  throw InputError(fmt::format("{}: {}", place, cause));
}

bool isOneOf(std::string_view word, const input::Words& words) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

// A line as a shell cuts it into commands and words, less quotes and comments.
std::vector<Command> commandsOf(std::string_view line, const std::string& place) {
  std::vector<Command> commands(1, Command(1));
  char quote = 0;
  for (std::size_t i = 0; i < line.size(); ++i) {
    const char c = line[i];
    std::string& word = commands.back().back();
    if (c == '\\' && quote == 0) {
      if (++i < line.size()) word += line[i];
    } else if (quote != 0 ? c == quote : c == '"' || c == '\'') {
      quote = quote == 0 ? c : '\0';
    } else if (quote == 0 && c == '#' && word.empty()) {
      break;
    } else if (quote == 0 && c == ';') {
      commands.emplace_back(1);
    } else if (quote == 0 && (c == ' ' || c == '\t')) {
      commands.back().emplace_back();
    } else {
      word += c;
    }
  }
  if (quote != 0 && line.find("NCCL_") != std::string_view::npos) refuse(place, "a quote is not closed");
  for (Command& command : commands) std::erase(command, "");
  std::erase(commands, Command());
  return commands;
}

class Script {
 public:
  void read(std::string_view line, const std::string& place) {
    // nccl.conf has no quotes, and its lists may hold ';'.
    const bool selection = line.starts_with("NCCL_ALGO=") || line.starts_with("NCCL_PROTO=");
    if (selection && line.find_first_of(" \t\"'\\") == std::string_view::npos)
      return run({std::string(line)}, place);
    for (const Command& command : commandsOf(line, place)) run(command, place);
  }

  const std::map<std::string, Assignment>& variables() const { return variables_; }

 private:
  void run(const Command& command, const std::string& place) {
    const std::string& verb = command.front();
    if (isOneOf(verb, {"if", "case", "for", "while"})) ++depth_;
    if (isOneOf(verb, {"fi", "esac", "done"})) depth_ = std::max(depth_ - 1, 0);
    if (isOneOf(verb, {"echo", "printf", "if", "elif"})) return;
    bool conditional = depth_ > 0;
    for (std::size_t i = 0; i < command.size(); ++i) {
      const std::string& word = command[i];
      if (word == "&&" || word == "||") conditional = true;
      if (!input::uppered(word).starts_with("NCCL_")) continue;
      const std::size_t equals = word.find('=');
      const std::string name = word.substr(0, equals);
      const bool followed = i + 1 < command.size();
      if (equals == std::string::npos && followed && command[i + 1].starts_with('='))
        refuse(place, fmt::format("write {}=VALUE without spaces", input::excerpt(name)));
      if (equals == std::string::npos && verb != "unset") continue;
      if (name != input::uppered(name)) {
        if (verb == "export")
          refuse(place, fmt::format("NCCL ignores {}, as its names are in upper case", input::excerpt(name)));
        continue;
      }
      if (conditional && !name.starts_with("NCCL_DEBUG")) {
        refuse(place, fmt::format(
                          "{} is set in a branch or a loop, and the script is not run; give a file with only "
                          "the lines that apply",
                          input::excerpt(name)));
      }
      const std::string value = equals == std::string::npos ? "" : word.substr(equals + 1);
      if (value.empty() && followed && verb != "unset" && command[i + 1].find('=') == std::string::npos)
        refuse(place, fmt::format("write {}=VALUE without spaces", input::excerpt(name)));
      if (value.empty()) {
        variables_.erase(name);
      } else if (value != "$" + name && value != "${" + name + "}") {
        variables_[name] = {value, place};
      }
    }
  }

  std::map<std::string, Assignment> variables_;
  int depth_ = 0;
};

}  // namespace

std::map<std::string, Assignment> readEnvFile(const std::filesystem::path& file) {
  const std::string name = input::oneLine(file.string());
  std::string text = input::readFile(file);
  if (text.size() > input::kMaxFileBytes) refuse(name, "is too large for a job script");
  if (text.find('\0') != std::string::npos) refuse(name, "is not UTF-8 text; save it as that, not as UTF-16");
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  if (text.find('\n') == std::string::npos) std::replace(text.begin(), text.end(), '\r', '\n');
  // Text pasted from a web page has no-break spaces.
  for (auto at = text.find("\xC2\xA0"); at != std::string::npos; at = text.find("\xC2\xA0", at))
    text.replace(at, 2, " ");
  std::erase(text, '\r');

  Script script;
  int number = 0;
  for (const std::string_view line : input::split(text, '\n'))
    script.read(input::trimmed(line), fmt::format("{}:{}", name, ++number));
  if (script.variables().empty())
    refuse(name,
           "sets no NCCL_ variable; expected lines such as NCCL_ALGO=Ring or export NCCL_ALGO=Ring, in upper "
           "case");
  return script.variables();
}

}  // namespace fabsim

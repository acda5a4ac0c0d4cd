#include "scenarios/env_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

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

// Rewrites launchers' ways to set a variable as NAME=VALUE.
Command plainWords(const Command& command) {
  Command words;
  for (std::size_t i = 0; i < command.size(); ++i) {
    std::string_view word = command[i];
    const std::string_view before = i > 0 ? std::string_view(command[i - 1]) : "";
    if (word.starts_with("--export=") || before == "--export") {
      if (before != "--export") word.remove_prefix(word.find('=') + 1);
      for (const std::string_view item : input::split(word, ',')) words.emplace_back(item);
      continue;
    }
    for (const std::string_view prefix : {"--env=", "APPTAINERENV_", "SINGULARITYENV_"}) {
      if (word.starts_with(prefix)) word.remove_prefix(prefix.size());
    }
    words.emplace_back(word);
    const bool value_follows = isOneOf(before, {"setenv", "-genv", "-env"}) && word.find('=') == word.npos;
    if (value_follows && i + 1 < command.size()) words.back() += "=" + command[++i];
  }
  return words;
}

// The variable that `word` sets somewhere past its start, as in bash -c "NCCL_ALGO=Ring ...".
std::optional<std::string> buriedName(const std::string& word) {
  constexpr std::string_view kOfNames = "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
  for (auto at = word.find("NCCL_", 1); at != word.npos; at = word.find("NCCL_", at + 1)) {
    const std::size_t end = std::min(word.find_first_not_of(kOfNames, at), word.size());
    const std::string_view rest = std::string_view(word).substr(end);
    if (kOfNames.find(word[at - 1]) == word.npos && (rest.starts_with('=') || rest.starts_with(":=")))
      return word.substr(at, end - at);
  }
  return std::nullopt;
}

bool onlyLogs(std::string_view name) { return name.starts_with("NCCL_DEBUG"); }

class Reader {
 public:
  Reader(bool is_conf, std::vector<Finding>& findings) : is_conf_(is_conf), findings_(findings) {}

  void read(std::string_view line, std::string place) {
    line_ = line;
    place_ = std::move(place);
    line = input::trimmed(line);
    if (line.starts_with("#SBATCH")) line.remove_prefix(1);
    // nccl.conf has no quotes, and its lists may hold ';'.
    const bool selection = line.starts_with("NCCL_ALGO=") || line.starts_with("NCCL_PROTO=");
    if (selection && line.find_first_of(" \t\"'\\") == std::string_view::npos)
      return run({std::string(line)});
    for (const Command& command : commandsOf(line, place_)) run(plainWords(command));
  }

  const std::map<std::string, Assignment>& variables() const { return variables_; }

 private:
  void run(const Command& command) {
    const std::string& verb = command.front();
    if (isOneOf(verb, {"if", "case", "for", "while", "until"})) ++depth_;
    if (isOneOf(verb, {"fi", "esac", "done", "endif"})) depth_ = std::max(depth_ - 1, 0);
    // What is echoed into nccl.conf counts.
    const auto names_conf = [](const std::string& word) { return word.ends_with("nccl.conf"); };
    const bool prints =
        isOneOf(verb, {"echo", "printf"}) && std::none_of(command.begin(), command.end(), names_conf);
    if (prints || isOneOf(verb, {"if", "elif"})) return;
    const bool unsets = isOneOf(verb, {"unset", "unsetenv"});
    bool conditional = depth_ > 0;
    for (std::size_t i = 0; i < command.size(); ++i) {
      const std::string& word = command[i];
      if (word == "&&" || word == "||") conditional = true;
      if (const auto buried = buriedName(word); buried && !onlyLogs(*buried))
        refuseToGuess(*buried, "inside other text");
      if (!input::uppered(word).starts_with("NCCL_")) continue;
      const std::size_t equals = word.find('=');
      const std::string name = word.substr(0, equals);
      const std::string_view next = i + 1 < command.size() ? std::string_view(command[i + 1]) : "";
      const std::string value = equals == word.npos ? "" : word.substr(equals + 1);
      const bool spaced = equals == word.npos ? next.starts_with('=') || (i == 0 && !next.empty())
                                              : value.empty() && !next.empty() && next.find('=') == word.npos;
      if (spaced && name == input::uppered(name))
        refuse(place_, fmt::format("write {}=VALUE without spaces", input::excerpt(name)));
      if (equals == word.npos && !unsets) continue;
      if (name != input::uppered(name)) {
        if (verb == "export" || is_conf_)
          refuse(place_,
                 fmt::format("NCCL ignores {}, as its names are in upper case", input::excerpt(name)));
        continue;
      }
      if (conditional && !onlyLogs(name)) refuseToGuess(name, "in a branch or a loop");
      if (value != "$" + name && value != "${" + name + "}") set(name, value);
    }
  }

  [[noreturn]] void refuseToGuess(std::string_view name, std::string_view where) const {
    refuse(place_,
           fmt::format("{} is set {}, and the script is not run; give a file with only the lines that apply",
                       input::excerpt(name), where));
  }

  void warn(const char* id, const std::string& name, const std::string& message, const char* fix) {
    if (!onlyLogs(name)) findings_.push_back({id, Severity::Warning, "jobs.0.env." + name, message, fix});
  }

  // An empty value unsets.
  void set(const std::string& name, const std::string& value) {
    if (is_conf_ && line_ != name + "=" + value) {
      warn("conf-not-literal", name,
           place_ +
               " is taken as a shell would take it. NCCL would keep any export, quotes, spaces or comment as "
               "part of the name or the value.",
           "In nccl.conf write only NAME=VALUE.");
    }
    if (const auto earlier = variables_.find(name); earlier != variables_.end()) {
      if (earlier->second.value != value) {
        warn("variable-set-twice", name,
             fmt::format("{} and {} differ on {}; this run takes the {}.", earlier->second.place, place_,
                         input::excerpt(name), is_conf_ ? "first, as NCCL does" : "last"),
             "Keep only the line that applies.");
      }
      if (is_conf_) return;
      variables_.erase(earlier);
    }
    if (!value.empty()) variables_[name] = {value, place_};
  }

  bool is_conf_;
  std::vector<Finding>& findings_;
  std::map<std::string, Assignment> variables_;
  std::string_view line_;
  std::string place_;
  int depth_ = 0;
};

std::string textOf(const std::string& file) {
  const std::string name = input::oneLine(file);
  std::string text = input::readFile(file);
  if (text.size() > input::kMaxFileBytes) refuse(name, "is too large for a job script");
  if (text.find('\0') != std::string::npos) refuse(name, "is not UTF-8 text; save it as that, not as UTF-16");
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  if (text.find('\n') == std::string::npos) std::replace(text.begin(), text.end(), '\r', '\n');
  // Text pasted from a web page has no-break spaces.
  for (auto at = text.find("\xC2\xA0"); at != std::string::npos; at = text.find("\xC2\xA0", at))
    text.replace(at, 2, " ");
  std::erase(text, '\r');
  return text;
}

}  // namespace

EnvFiles readEnvFiles(const std::vector<std::string>& files) {
  EnvFiles result;
  for (const std::string& file : files) {
    const std::string name = input::oneLine(file), text = textOf(file);
    const bool is_conf = file.ends_with("nccl.conf");
    Reader reader(is_conf, result.findings);
    int number = 0;
    for (const std::string_view line : input::split(text, '\n'))
      reader.read(line, fmt::format("{}:{}", name, ++number));
    if (reader.variables().empty())
      refuse(name,
             "sets no NCCL_ variable; expected lines such as NCCL_ALGO=Ring or export NCCL_ALGO=Ring, in "
             "upper case");
    for (const auto& [variable, assignment] : reader.variables()) {
      if (!is_conf || !result.variables.contains(variable)) result.variables[variable] = assignment;
    }
  }
  return result;
}

}  // namespace fabsim

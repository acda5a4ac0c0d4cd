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

// A command, or the part of one that a parenthesis or the line's end cuts off.
struct ShellPiece {
  Command words = Command(1);
  // An operator; ";" at a line's end, "\\" if the line goes on, "=(" for an array and "()" for a function.
  std::string_view end = ";";
};

struct ShellLine {
  std::vector<ShellPiece> pieces = std::vector<ShellPiece>(1);
  std::vector<std::string> here_ends;  // the lines that end its here-documents
  char open_quote = 0;
};

// The operator that `rest` starts with, if any.
std::string_view operatorAt(std::string_view rest, std::string_view word) {
  if (word.ends_with('>') || word.ends_with('<') ? rest[0] != '(' : rest.starts_with("&>")) return "";
  if (rest[0] == '(' && word.ends_with('=')) return "=(";
  for (const std::string_view each : {"&&", "||", "()", "( )", ";", "&", "|", "(", ")"}) {
    if (rest.starts_with(each)) return each;
  }
  return "";
}

// `rest` follows a "<<".
std::string hereEndOf(std::string_view rest) {
  if (rest.starts_with('-')) rest.remove_prefix(1);
  rest = input::trimmed(rest);
  const bool quoted = rest.starts_with('"') || rest.starts_with('\'');
  std::string end(rest.substr(0, quoted ? rest.find(rest[0], 1) : rest.find_first_of(" \t;&|<>()")));
  std::erase_if(end, [](char c) { return c == '"' || c == '\'' || c == '\\'; });
  return end;
}

// A line as a shell cuts it into commands and words, less quotes and comments.
ShellLine cutShellLine(std::string_view line, char quote) {
  ShellLine cut;
  std::vector<ShellPiece>& pieces = cut.pieces;
  if (quote != 0) pieces.back().words.back() = "\n";
  for (std::size_t i = 0; i < line.size(); ++i) {
    const char c = line[i];
    std::string& word = pieces.back().words.back();
    const std::string_view before = line.substr(0, i), rest = line.substr(i);
    const bool escapes = quote == '"' ? rest.starts_with("\\\"") || rest.starts_with("\\\\")
                                      : quote == 0 && c == '\\' && rest.size() > 1;
    if (escapes) {
      word += line[++i];
    } else if (quote != 0 ? c == quote : c == '"' || c == '\'') {
      quote = quote == 0 ? c : '\0';
    } else if (quote != 0) {
      word += c;
    } else if (rest == "\\") {
      pieces.back().end = "\\";
    } else if (c == '#' && word.empty()) {
      break;
    } else if (c == ' ' || c == '\t') {
      pieces.back().words.emplace_back();
    } else if (const std::string_view end = operatorAt(rest, word); !end.empty()) {
      if (c == '(' && word.ends_with('$')) word += "(...)";
      if (end != "=(") i += end.size() - 1;
      pieces.back().end = end == "( )" ? "()" : end;
      pieces.emplace_back();
    } else {
      const bool shifts = before.find("((") != before.npos && rest.find("))") != rest.npos;
      if (rest.starts_with("<<") && !rest.starts_with("<<<") && !before.ends_with('<') && !shifts)
        cut.here_ends.push_back(hereEndOf(rest.substr(2)));
      word += c;
    }
  }
  cut.open_quote = quote;
  if (quote != 0) pieces.back().end = "\\";
  for (ShellPiece& piece : pieces) std::erase(piece.words, "");
  return cut;
}

// Follows a script's structure, to tell which commands surely run in the script's own shell.
class ShellFlow {
 public:
  // Takes the keywords off the piece's start.
  void enter(ShellPiece& piece) {
    Command& words = piece.words;
    if (!verb_.empty()) return;
    bool after_else = false;
    while (!words.empty()) {
      const bool names_function = words[0] == "function" && words.size() > 1;
      if (!names_function && !isOneOf(words[0], {"{", "then", "do", "else", "!", "time"})) break;
      if (names_function) defines_ = true;
      if (words[0] == "{") open('{', "");
      after_else = words[0] == "else";
      words.erase(words.begin(), words.begin() + (names_function ? 2 : 1));
    }
    if (words.empty()) return;
    verb_ = words[0];
    // csh's `else if (...)` shares its `endif`.
    if (after_else && piece.end == "(") return;
    if (isOneOf(verb_, {"if", "case", "for", "while", "until", "select", "foreach", "switch"}))
      open('i', "in a branch or a loop");
    if (isOneOf(verb_, {"fi", "esac", "done", "endif", "end", "endsw"})) close('i');
    if (verb_ == "}") close('{');
    if (verb_ == "exit" && doubt().empty()) exited_ = true;
  }

  void leave(const ShellPiece& piece) {
    const std::string_view end = piece.end;
    if (end == "\\") return;
    if (end == "(" || end == "=(") return open('(', end == "(" ? "in a subshell" : "");
    if (end == ")" && close('(')) return;
    if (end == "()") defines_ = true;
    if (end == "&&" || end == "||") guarded_ = true;
    // A line that ends in && goes on in the next.
    if ((end == ";" || end == "&") && !verb_.empty()) guarded_ = false;
    verb_.clear();
  }

  const std::string& verb() const { return verb_; }

  // Where the command is, if that may keep it from the job.
  std::string_view doubt() const {
    for (const Block& block : blocks_) {
      if (!block.doubt.empty()) return block.doubt;
    }
    return exited_ ? "after exit" : guarded_ ? kGuarded : "";
  }

 private:
  static constexpr std::string_view kGuarded = "after && or ||";

  struct Block {
    char kind;
    std::string_view doubt;
    std::string verb;  // of the command around it
    bool guarded;
  };

  void open(char kind, std::string_view doubt) {
    blocks_.push_back({kind, defines_ ? "in a function" : guarded_ ? kGuarded : doubt, verb_, guarded_});
    defines_ = guarded_ = false;
    if (kind == '(') verb_.clear();
  }

  // A case's patterns end in a ")" that closes nothing.
  bool close(char kind) {
    if (blocks_.empty() || blocks_.back().kind != kind) return false;
    if (kind == '(') verb_ = blocks_.back().verb.empty() ? ")" : blocks_.back().verb;
    guarded_ = blocks_.back().guarded;
    blocks_.pop_back();
    return true;
  }

  std::vector<Block> blocks_;
  std::string verb_;  // empty between commands
  bool defines_ = false, guarded_ = false, exited_ = false;
};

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

bool onlyLogs(std::string_view name) { return name.starts_with("NCCL_DEBUG"); }

// The variable that `word` sets somewhere past its start, as in bash -c "NCCL_ALGO=Ring ...".
std::optional<std::string> buriedName(const std::string& word) {
  constexpr std::string_view kOfNames = "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
  for (auto at = word.find("NCCL_", 1); at != word.npos; at = word.find("NCCL_", at + 1)) {
    const std::size_t end = std::min(word.find_first_not_of(kOfNames, at), word.size());
    const std::string_view rest = std::string_view(word).substr(end);
    if (onlyLogs(word.substr(at))) continue;
    if (kOfNames.find(word[at - 1]) == word.npos && (rest.starts_with('=') || rest.starts_with(":=")))
      return word.substr(at, end - at);
  }
  return std::nullopt;
}

class Reader {
 public:
  Reader(bool is_conf, std::vector<Finding>& findings) : is_conf_(is_conf), findings_(findings) {}

  void read(std::string_view line, std::string place) {
    line_ = line;
    place_ = std::move(place);
    line = input::trimmed(line);
    if (line.starts_with("#SBATCH")) line.remove_prefix(1);
    if (!here_ends_.empty()) return readHereDocument(line);
    // nccl.conf has no quotes, and its lists may hold ';'.
    const bool selection = line.starts_with("NCCL_ALGO=") || line.starts_with("NCCL_PROTO=");
    ShellLine cut;
    if (selection && quote_ == 0 && line.find_first_of(" \t\"'\\&|()") == std::string_view::npos) {
      cut.pieces[0].words = {std::string(line)};
    } else {
      cut = cutShellLine(line, quote_);
    }
    if (quote_ == 0 && cut.open_quote != 0 && line.find("NCCL_") != std::string_view::npos)
      refuse(place_, "a quote is not closed");
    quote_ = is_conf_ ? '\0' : cut.open_quote;
    here_ends_ = cut.here_ends;
    // What is echoed into nccl.conf counts.
    bool names_conf = false;
    for (const ShellPiece& piece : cut.pieces) {
      for (const std::string& word : piece.words) names_conf |= word.ends_with("nccl.conf");
    }
    for (ShellPiece& piece : cut.pieces) {
      flow_.enter(piece);
      const bool prints = isOneOf(flow_.verb(), {"echo", "printf"}) && !names_conf;
      if (!prints && !isOneOf(flow_.verb(), {"if", "elif"})) run(plainWords(piece.words), piece.end);
      flow_.leave(piece);
    }
  }

  const std::map<std::string, Assignment>& variables() const { return variables_; }

  // The files that the script sources, as values.
  const std::vector<Assignment>& sourced() const { return sourced_; }

 private:
  void readHereDocument(std::string_view line) {
    if (line == here_ends_.front()) here_ends_.erase(here_ends_.begin());
    if (line.starts_with('#')) return;
    const input::Words words = input::split(line, ' ');
    for (const std::string& word : plainWords(Command(words.begin(), words.end()))) {
      if (const auto name = buriedName(" " + word)) refuseToGuess(*name, "in a here-document");
    }
  }

  void run(const Command& command, std::string_view end) {
    const std::string& verb = flow_.verb();
    if (isOneOf(verb, {"source", "."}) && command.size() > 1 && command[0] == verb)
      sourced_.push_back({command[1], place_});
    const bool unsets = isOneOf(verb, {"unset", "unsetenv"});
    const bool forks = (end == "|" || end == "&") && (unsets || isOneOf(verb, {"export", "setenv"}));
    const std::string_view doubt = forks ? "in a subshell" : flow_.doubt();
    for (std::size_t i = 0; i < command.size(); ++i) {
      const std::string& word = command[i];
      if (const auto buried = buriedName(word)) refuseToGuess(*buried, "inside other text");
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
      if (!doubt.empty() && !onlyLogs(name)) refuseToGuess(name, doubt);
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
  ShellFlow flow_;
  char quote_ = 0;  // that an earlier line left open
  std::vector<std::string> here_ends_;
  std::vector<Assignment> sourced_;
};

// A script's paths are those of the cluster, so only the file's own name is compared.
void noteSourced(const Assignment& sourced, const std::vector<std::string>& others,
                 std::vector<Finding>& findings) {
  const auto lastPart = [](const std::string& path) { return path.substr(path.rfind('/') + 1); };
  const auto same = [&](const std::string& file) { return lastPart(file) == lastPart(sourced.value); };
  if (std::any_of(others.begin(), others.end(), same)) return;
  findings.push_back(
      {"source-not-read", Severity::Warning, "jobs.0.env",
       fmt::format("{} sources {}, which is not read, so this run lacks any NCCL_ variable that it sets.",
                   sourced.place, input::excerpt(sourced.value)),
       "If it sets any, give it as a second --env-file; the later file wins."});
}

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
    std::vector<std::string> others = files;
    std::erase(others, file);
    for (const Assignment& sourced : reader.sourced()) noteSourced(sourced, others, result.findings);
    if (reader.variables().empty() && reader.sourced().empty())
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

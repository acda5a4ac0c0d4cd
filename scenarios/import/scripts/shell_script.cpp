// An assignment in a branch or loop is certain for the rest of that block, and uncertain after it.
// No condition is evaluated.

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "scenarios/format/text.hpp"
#include "scenarios/import/scripts/readers.hpp"

namespace fabsim::script {
namespace {

struct Launch {
  JobLikelihood sign;
  Variables variables;
  bool surely = true;  // it is in no branch
};

class ScriptReader {
 public:
  ScriptReader(Variables start, int depth)
      : variables_(std::move(start)), text_(variables_.text()), depth_(depth) {}

  void read(std::string_view script) {
    commands_ = shellCommands(script, text_);
    for (std::size_t i = 0; i < commands_.size(); ++i) step(i);
    while (!blocks_.empty()) close();
  }

  void launch(Strings words, Variables own, std::string script = "") {
    constexpr std::string_view kWrap = "--wrap=";
    if (!words.empty() && words.back().starts_with(kWrap)) {
      words.push_back(words.back().substr(kWrap.size()));
      words[words.size() - 2] = "--wrap";
    }
    const std::optional<std::size_t> inner = innerScriptOf(words);
    if (inner) script = words[*inner];
    if (inner) words.resize(*inner);
    const JobLikelihood sign = jobLikelihoodOf(words);
    applyLaunchFlags(words, own);
    own.forgetUnexported();
    ScriptReader child(std::move(own), depth_ + 1);
    if (depth_ < kDeepest) child.read(script);
    if (defining_ > 0) return;
    prefixes_.insert(child.prefixes_.begin(), child.prefixes_.end());
    for (Launch& each : child.launches_)
      launches_.push_back({std::max(each.sign, sign), std::move(each.variables), each.surely && !inBranch()});
    if (child.launches_.empty() && sign != JobLikelihood::None)
      launches_.push_back({sign, std::move(child.variables_), !inBranch()});
  }

  // The job is the likeliest command that surely runs. Any other as likely, or a launcher after it, may be
  // the job too.
  Variables job() {
    JobLikelihood likeliest = JobLikelihood::None;
    for (const Launch& each : launches_)
      likeliest = std::max(likeliest, each.surely ? each.sign : JobLikelihood::None);
    std::optional<Variables> job;
    for (const Launch& each : launches_) {
      // What runs before any variable is set only prepares the job.
      const bool prepares =
          !job && !each.variables.hasNcclVariables() && each.sign != JobLikelihood::NcclProgram;
      if (each.sign < (job ? std::min(likeliest, JobLikelihood::Launcher) : likeliest) || prepares) continue;
      if (!job) job = each.variables;
      job->agreeWith(each.variables, "differs between the commands that may start the job",
                     "is set for only some of the commands that may start the job");
    }
    if (!job) return launches_.empty() ? variables_ : launches_.front().variables;
    for (const auto& [name, value] : job->all()) {
      if (!isNcclName(name) || !value.certain || value.text.empty()) continue;
      const std::string mention = value.mentions.front();
      if (!value.exported) {
        job->doubt(mention, "is not exported to the job");
      } else if (prefixes_.contains(mention) &&
                 (launches_.size() > 1 || likeliest == JobLikelihood::Program)) {
        text_.warn(mention, "variable-of-one-command",
                   "is set only for one command, which is taken to be the job",
                   "If another command is the job, leave this line out.");
      }
    }
    return *job;
  }

 private:
  static constexpr int kDeepest = 16;
  static constexpr std::string_view kInFunction = "in a function";

  enum class Kind { Branch, Loop, Group, Subshell, Guard, Call };

  struct Block {
    Kind kind;
    std::string_view where;  // empty if it surely runs, and its variables last
    std::size_t first;       // command
    std::string function{};
    Strings changed{};
    std::optional<Variables> before{};  // that a subshell or a definition leaves as they were
  };

  void open(Kind kind, std::string_view where, std::size_t first) {
    const bool defines = !next_function_.empty();
    blocks_.push_back({kind, defines ? kInFunction : where, first, std::exchange(next_function_, "")});
    defining_ += defines ? 1 : 0;
    if (!defines && kind != Kind::Subshell) return;
    blocks_.back().before = variables_.copy();
  }

  void endBranch() {
    if (blocks_.empty()) return;
    const std::string_view where = isIn(Kind::Call) ? kInFunction : blocks_.back().where;
    for (const std::string& name : std::exchange(blocks_.back().changed, {}))
      variables_.doubt(name, fmt::format("is set {}", where));
  }

  void close() {
    endBranch();
    defining_ -= blocks_.back().function.empty() ? 0 : 1;
    if (std::optional<Variables>& before = blocks_.back().before) variables_ = std::move(*before);
    blocks_.pop_back();
  }

  bool inBranch() const {
    return std::ranges::any_of(
        blocks_, [](const Block& each) { return each.kind == Kind::Branch || each.kind == Kind::Guard; });
  }

  // Null outside a function.
  Block* call() {
    const auto found = std::find_if(blocks_.rbegin(), blocks_.rend(),
                                    [](const Block& each) { return each.kind == Kind::Call; });
    return found == blocks_.rend() ? nullptr : &*found;
  }

  // As with a loop, a second pass shows what a third could change.
  bool hasRecursed(std::size_t function) const {
    const auto is_call = [&](const Block& each) { return each.kind == Kind::Call && each.first == function; };
    return std::ranges::count_if(blocks_, is_call) > 1;
  }

  bool isIn(Kind kind) const { return !blocks_.empty() && blocks_.back().kind == kind; }

  // A loop's second pass sees what its first has changed. Inner loops have had theirs by then.
  void closeAt(Kind kind, std::size_t index) {
    if (!isIn(kind)) return;
    const std::size_t first = blocks_.back().first;
    const std::string function = blocks_.back().function;
    if (kind == Kind::Loop && !std::exchange(in_second_pass_, true)) {
      endBranch();
      replay(first + 1, index);
      in_second_pass_ = false;
    }
    if (!function.empty()) {
      functions_[function] = {first, index + 1};
      // A call must not define it again.
      Strings& head = commands_[first].words;
      if (head.size() > 1 && head[0] == "function") head.erase(head.begin(), head.begin() + 2);
    }
    if (!blocks_.empty()) close();
  }

  void replay(std::size_t first, std::size_t end) {
    if (depth_ >= kDeepest) return;
    ++depth_;
    const std::size_t outer = blocks_.size();
    for (std::size_t i = first; i < end; ++i) step(i);
    while (blocks_.size() > outer) close();
    --depth_;
  }

  // Returns the words that follow the keywords.
  Strings followKeywords(std::size_t index) {
    Strings words = commands_[index].words;
    auto word = words.begin();
    for (; word != words.end(); ++word) {
      if (*word == "function" && word + 1 != words.end()) {
        next_function_ = untagged(*++word);
      } else if (*word == "{") {
        open(Kind::Group, "", index);
      } else if (*word == "}") {
        closeAt(Kind::Group, index);
      } else if (isAmong(*word, {"if", "case", "switch"})) {
        // csh's `else if (...)` shares its `endif`.
        if (word == words.begin() || word[-1] != "else" || commands_[index].end != "(")
          open(Kind::Branch, "in a branch", index);
        if (*word != "if") return {};
      } else if (isAmong(*word, {"while", "until", "for", "select", "foreach"})) {
        open(Kind::Loop, "in a loop", index);
        if (*word != "while" && *word != "until") break;
      } else if (isAmong(*word, {"fi", "esac", "endif", "endsw", "done", "end"})) {
        closeAt(*word == "done" || *word == "end" ? Kind::Loop : Kind::Branch, index);
      } else if (isAmong(*word, {"else", "elif", "breaksw"})) {
        endBranch();
      } else if (!isAmong(*word, {"then", "do", "!", "time"}) && !isPrompt(*word)) {
        break;
      }
    }
    return {word, words.end()};
  }

  void step(std::size_t index) {
    const ShellCommand& command = commands_[index];
    const std::string_view end = command.end;
    text_.spend(kCommandCost + blocks_.size());
    const Strings words = followKeywords(index);
    if (end == "()" && !words.empty()) next_function_ = untagged(words[0]);
    const bool is_pattern = end == ")" && isIn(Kind::Branch);
    const bool forks = end == "|" || end == "&";
    if (forks) open(Kind::Subshell, "in a subshell", index);
    bool may_fail = true;
    if (exited_) {
      for (const std::string& word : words) text_.markUnread(word, "comes after exit");
    } else if (!words.empty() && end != "()" && !is_pattern) {
      may_fail = run(words, command);
    }
    if (forks && !blocks_.empty()) close();

    // A line that ends in && goes on in the next.
    const bool guards = end == "||" || (end == "&&" && may_fail);
    const bool ends_list =
        end != "&&" && end != "|" && end != "(" &&
        (!command.words.empty() || end != ";" || (index > 0 && commands_[index - 1].end == ")"));
    if (isIn(Kind::Guard) && (ends_list || (end == "&&" && commands_[blocks_.back().first].end == "||")))
      close();
    if (guards && !isIn(Kind::Guard)) open(Kind::Guard, "after && or ||", index);
    if (end == "(") open(Kind::Subshell, "in a subshell", index);
    if (end == ")") closeAt(Kind::Subshell, index);
    if (end == ";;") endBranch();
  }

  void assign(std::string_view name, std::string value, bool exports) {
    const auto block =
        std::find_if(blocks_.rbegin(), blocks_.rend(), [](const Block& each) { return !each.where.empty(); });
    const Value* earlier = variables_.find(name);
    // A launcher's flags may be either.
    if (block != blocks_.rend() && earlier != nullptr && !isNcclName(name) &&
        !value.starts_with(earlier->text) && !mentionsIn(earlier->text).empty())
      value += kNotEvaluated + earlier->text;
    variables_.set(name, std::move(value), exports || exports_all_);
    if (block != blocks_.rend()) block->changed.emplace_back(name);
    // Programs that ran before it were not the job.
    if (isNcclName(name))
      std::erase_if(launches_, [](const Launch& each) { return each.sign == JobLikelihood::Program; });
  }

  std::string valueOf(const ShellAssignment& assignment, Variables& variables) {
    std::string value = expandWord(assignment.value, variables);
    if (!assignment.appends) return value;
    const bool is_new_array = assignment.value.starts_with('(') && variables.find(assignment.name) == nullptr;
    return is_new_array ? value : variables.expanded(assignment.name) + value;
  }

  void refuseSpaces(const Strings& words, std::size_t i) const {
    const std::string_view name = std::string_view(words[i]).substr(0, nameLength(words[i]));
    if (!isNcclName(name) || i + 1 == words.size()) return;
    const Strings rest(words.begin() + static_cast<std::ptrdiff_t>(i) + 1, words.end());
    const bool value_follows = rest.size() == 1 && rest[0].find('=') == std::string::npos &&
                               jobLikelihoodOf(rest) == JobLikelihood::None;
    if (name == words[i] ? rest[0].starts_with('=') : words[i].size() == name.size() + 1 && value_follows)
      text_.refuse(name, fmt::format("write {}=VALUE without spaces", input::excerpt(untagged(name))));
  }

  // With no verb, the words are assignments alone, and each sees those before it.
  void declare(const Strings& words, std::size_t first, std::string_view verb) {
    std::optional<Variables> copy;
    if (!verb.empty() && words.size() > first + 1) copy = variables_.copy();
    Variables& before = copy ? *copy : variables_;
    bool exports = verb == "export", is_integer = false;
    for (std::size_t i = first; i < words.size(); ++i) {
      refuseSpaces(words, i);
      exports = exports || (words[i].starts_with('-') && words[i].find('x') != std::string::npos);
      is_integer = is_integer || (words[i].starts_with('-') && words[i].find('i') != std::string::npos);
      if (Block* own = call(); own != nullptr && !isAmong(verb, {"", "export", "readonly"}))
        own->changed.push_back(words[i].substr(0, nameLength(words[i])));
      if (const ShellAssignment plain(words[i]); !plain.name.empty()) {
        if (exports && !isNcclName(plain.name) && !mentionsIn(plain.name).empty() &&
            isNcclName(input::uppered(plain.name)))
          text_.refuse(plain.name, fmt::format("NCCL ignores {}, as its names are in upper case",
                                               input::excerpt(untagged(plain.name))));
        assign(plain.name,
               is_integer ? expandWord(fmt::format("$(({}))", plain.value), before) : valueOf(plain, before),
               exports);
        continue;
      }
      for (const std::string& word : expandWords({words[i]}, variables_)) {
        const ShellAssignment quoted(word);
        if (!quoted.name.empty()) {
          assign(quoted.name, std::string(quoted.value), exports);
        } else if (nameLength(word) == word.size() && exports) {
          variables_.pass(word);
        } else if (word[0] == kFromCommand) {
          text_.noteIncluded(words[i], words[i]);
        } else {
          variables_.doubtAllIn(word, "is in a form that is not read");
        }
      }
    }
  }

  // Commands that set variables in ways that are not followed.
  void doubtNames(std::string_view text, const std::string& why) {
    while (!text.empty()) {
      const std::string_view name = text.substr(0, nameLength(text));
      if (!name.empty()) variables_.doubt(name, why);
      text.remove_prefix(std::max<std::size_t>(name.size(), 1));
    }
  }

  // Returns whether it may fail.
  bool run(const Strings& typed, const ShellCommand& command) {
    std::size_t prefixes = 0;
    for (; prefixes < typed.size(); ++prefixes) {
      refuseSpaces(typed, prefixes);
      if (ShellAssignment(typed[prefixes]).name.empty()) break;
    }
    const std::string verb = prefixes < typed.size() ? typed[prefixes] : "";
    if (verb.empty() || isAmong(verb, {"export", "declare", "typeset", "readonly", "local"})) {
      declare(typed, verb.empty() ? 0 : prefixes + 1, verb);
      if (verb == "export" && typed.size() > 2 && typed[1] == "-n")
        doubtNames(typed[2], "is no longer exported");
      return false;
    }
    const Strings words =
        expandWords({typed.begin() + static_cast<std::ptrdiff_t>(prefixes), typed.end()}, variables_);
    if (words.empty() || runBuiltin(verb, words, command)) return !isAmong(verb, {"unset", "set", "echo"});
    if (!runsItsInput(words)) variables_.doubtAllIn(command.here_document, "is in a here-document");
    Variables own = variables_.copy();
    for (std::size_t i = 0; i < prefixes; ++i) {
      const ShellAssignment prefix(typed[i]);
      own.set(prefix.name, valueOf(prefix, own));
      prefixes_.emplace(prefix.name);
      text_.markUnread(prefix.name,
                       fmt::format("is set only for a command ({}) that is not taken to be the job",
                                   input::excerpt(untagged(verb))));
    }
    const auto function = functions_.find(untagged(words[0]));
    if (function == functions_.end()) {
      launch(words, std::move(own), runsItsInput(words) ? expandHereDocument(command, variables_) : "");
    } else if (defining_ == 0 && !hasRecursed(function->second.first)) {
      const auto [first, end] = function->second;
      open(Kind::Call, "", first);
      const std::size_t outer = blocks_.size();
      variables_ = std::move(own);
      for (std::size_t i = 0; i < prefixes; ++i)
        blocks_.back().changed.emplace_back(ShellAssignment(typed[i]).name);
      for (const std::string& word : words) variables_.doubtAllIn(word, "is a function's argument");
      replay(first, end);
      if (blocks_.size() == outer) close();
    }
    return true;
  }

  bool runBuiltin(const std::string& verb, const Strings& words, const ShellCommand& command) {
    const std::string all = input::joined({words.begin() + 1, words.end()}, " ");
    const std::string first = words.size() > 1 ? words[1] : "";
    const auto is_conf = [](const std::string& file) { return file.find("nccl.conf") != std::string::npos; };
    if (isAmong(verb, {"unset", "unsetenv"})) {
      for (std::size_t i = 1; i < words.size(); ++i) {
        nameLength(words[i]) == words[i].size() ? assign(words[i], "", false)
                                                : doubtNames(words[i], "is unset by a pattern");
      }
    } else if (verb == "setenv" && !first.empty()) {
      assign(first, words.size() > 2 ? words[2] : "", true);
    } else if (verb.starts_with('#') || verb.starts_with('-')) {  // a directive, or flags pasted alone
      applyLaunchFlags(words, variables_);
    } else if (isAmong(verb, {"source", "."}) && !first.empty()) {
      text_.noteIncluded(command.words.back(), command.words.back());
    } else if (verb == "set" && mentionsIn(all).empty()) {
      exports_all_ = exports_all_ || all.ends_with("allexport") ||
                     (first.starts_with('-') && first.find('a') != first.npos);
    } else if (isAmong(verb, {"read", "let", "mapfile", "getopts"}) || verb.starts_with("((") ||
               (verb == "printf" && first == "-v")) {
      doubtNames(verb + " " + all, "is set by a command");
    } else if (isAmong(verb, {"for", "select", "foreach"})) {
      doubtNames(first, "is set in a loop");
    } else if (verb == "eval") {
      variables_.doubtAllIn(all, "is set by eval");
      if (first.starts_with(kFromCommand)) text_.noteIncluded(command.words.back(), command.words.back());
    } else if (verb == "return") {
      if (Block* own = call()) own->where = kInFunction;
    } else if (verb == "exit") {
      exited_ = std::ranges::all_of(blocks_, [](const Block& each) { return each.where.empty(); });
    } else if (isAmong(verb, {"echo", "printf"}) && std::ranges::any_of(command.files, is_conf)) {
      const ShellAssignment line(all);
      if (isNcclName(line.name) && variables_.find(line.name) == nullptr && verb == "echo")
        assign(line.name, std::string(line.value), true);
    } else if (isAmong(verb, {"echo", "printf", "grep", "egrep", "printenv", "[", "[[", "test", ":"})) {
      // What is written to a file, or to a command that writes one, may be read later.
      const bool writes =
          command.end == "|" || std::ranges::any_of(command.files, [](const std::string& file) {
            return !input::digitsValue(file) && !file.starts_with("/dev/");
          });
      if (!writes || all.find('=') == std::string::npos) text_.markHarmless(all);
    } else {
      return false;
    }
    return true;
  }

  static constexpr std::size_t kCommandCost = 1024;

  Variables variables_;
  ScriptText& text_;
  int depth_;
  std::vector<ShellCommand> commands_;
  std::vector<Block> blocks_;
  std::vector<Launch> launches_;
  std::map<std::string, std::pair<std::size_t, std::size_t>> functions_;  // their commands
  std::set<std::string> prefixes_;                                        // mentions before a command
  std::string next_function_;
  int defining_ = 0;
  bool exports_all_ = false, exited_ = false, in_second_pass_ = false;
};

}  // namespace

Variables readShellScript(std::string_view script, const Variables& start) {
  ScriptReader reader(start, 0);
  reader.read(script);
  return reader.job();
}

Variables readCommand(const Strings& words, const Variables& start) {
  ScriptReader reader(start, 0);
  // A container may have an image's entry point, and a whole command line as its one argument.
  if (words.size() == 1) {
    reader.read(words[0]);
  } else if (!words.empty()) {
    Strings whole = words;
    if (words[0].starts_with('-')) whole.insert(whole.begin(), words[0].ends_with('c') ? "sh" : "mpirun");
    reader.launch(whole, start);
  }
  return reader.job();
}

}  // namespace fabsim::script

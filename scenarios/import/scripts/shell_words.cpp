#include "scenarios/import/scripts/shell_words.hpp"

#include <algorithm>

#include "scenarios/format/text.hpp"

namespace fabsim::script {
namespace {

constexpr std::size_t kOpen = std::string_view::npos;
constexpr int kMostNested = 32;
constexpr char kWordBreak = '\4';  // between the items of an array, and at blanks outside quotes

// The length of the quotation, substitution or escape that `text` starts with; 1 for any other letter.
std::size_t pieceLength(std::string_view text, int depth = 0) {
  if (text[0] == '\\') return std::min<std::size_t>(2, text.size());
  if (text[0] == '\'' || text[0] == '`')
    return text.find(text[0], 1) == kOpen ? kOpen : text.find(text[0], 1) + 1;
  const bool substitutes = text.starts_with("$(") || text.starts_with("${");
  if (!substitutes && text[0] != '"' && text[0] != '(') return 1;
  const char last = text[0] == '"' ? '"' : text.starts_with("${") ? '}' : ')';
  for (std::size_t i = substitutes ? 2 : 1; i < text.size() && depth < kMostNested;) {
    if (text[i] == last) return i + 1;
    const bool is_comment = last == ')' && text[i] == '#' && (text[i - 1] == ' ' || text[i - 1] == '\n');
    const bool is_plain = (text[i] == '\'' && last == '"') || (text[i] == '(' && last != ')');
    const std::size_t inner = is_comment ? text.substr(i).find('\n')
                              : is_plain ? 1
                                         : pieceLength(text.substr(i), depth + 1);
    if (inner == kOpen) break;
    i += inner;
  }
  return kOpen;
}

class CommandSplitter {
 public:
  CommandSplitter(std::string_view script, const ScriptText& text) : rest_(script), text_(text) {}

  std::vector<ShellCommand> cut() {
    while (!rest_.empty()) {
      if (take(" ") || take("\t") || take("\\\n")) continue;
      if (rest_[0] == '#' && !isDirective()) {
        rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size()));
      } else if (take("\n")) {
        commands_.emplace_back();
        takeHereDocuments();
      } else if (!takeRedirection() && !takeOperator()) {
        commands_.back().words.push_back(takeWord());
      }
    }
    return std::move(commands_);
  }

 private:
  bool take(std::string_view start) {
    if (!rest_.starts_with(start)) return false;
    rest_.remove_prefix(start.size());
    return true;
  }

  bool isDirective() const {
    return commands_.back().words.empty() &&
           isAmong(rest_.substr(0, rest_.find_first_of(" \t")), {"#SBATCH", "#PBS", "#$"});
  }

  bool takeOperator() {
    if (rest_.starts_with("((")) return false;
    for (const std::string_view sign : {"&&", "||", ";;", "()", "( )", ";", "&", "|", "(", ")"}) {
      if (!take(sign)) continue;
      commands_.back().end = sign == "( )" ? "()" : sign;
      commands_.emplace_back();
      return true;
    }
    return false;
  }

  bool takeRedirection() {
    if (rest_.starts_with("<(") || rest_.starts_with(">(")) return false;
    for (const std::string_view sign :
         {"<<<", "<<-", "<<", "&>>", "&>", "2>>", "2>&", "2>", ">>", ">&", "<&", ">", "<"}) {
      if (!take(sign)) continue;
      while (take(" ") || take("\t")) continue;
      std::string target = takeWord();
      if (sign == "<<<") {
        commands_.back().here_document = target;
      } else if (sign.starts_with("<<")) {
        const auto is_quote = [](char c) { return c == '"' || c == '\'' || c == '\\'; };
        commands_.back().expands_here = std::erase_if(target, is_quote) == 0;
        awaited_.emplace_back(commands_.size() - 1, untagged(target));
      } else {
        commands_.back().files.push_back(target);
      }
      return true;
    }
    return false;
  }

  void takeHereDocuments() {
    for (const auto& [command, last_line] : awaited_) {
      while (!rest_.empty()) {
        const std::string_view line = rest_.substr(0, rest_.find('\n'));
        rest_.remove_prefix(std::min(line.size() + 1, rest_.size()));
        if (untagged(input::trimmed(line)) == last_line) break;
        commands_[command].here_document.append(line).append("\n");
      }
    }
    awaited_.clear();
  }

  // Lists of variables have no quotes, and NCCL's lists may hold ';'.
  bool isBareList(std::string_view line) const {
    return commands_.back().words.empty() && line.find(':') != kOpen &&
           line.find_first_of(" \t\"'\\&|()") == kOpen;
  }

  std::string takeWord() {
    if (rest_.starts_with("NCCL_ALGO") || rest_.starts_with("NCCL_PROTO")) {
      const std::string_view whole = rest_.substr(0, rest_.find('\n'));
      const std::string_view line = input::trimmed(whole.substr(0, whole.find(" #")));
      if (isBareList(line) && take(line)) return std::string(line);
    }
    std::string word;
    while (!rest_.empty()) {
      if (take("\\\n")) continue;
      const bool holds_parenthesis =
          word.empty() ? rest_.starts_with("((") : word.find_last_of("=<>") == word.size() - 1;
      const bool substitutes = word.empty() && (rest_.starts_with("<(") || rest_.starts_with(">("));
      if (rest_[0] == '(' ? !holds_parenthesis
                          : !substitutes && std::string_view(" \t\n;&|)<>").find(rest_[0]) != kOpen)
        break;
      std::size_t length = unclosed_.find(rest_[0]) == kOpen ? pieceLength(rest_) : 1;
      if (length == kOpen) {
        const std::vector<std::string_view> names = mentionsIn(word);
        if (!names.empty()) text_.refuse(names.front(), "a quote or a bracket is not closed");
        unclosed_ += rest_[0];  // so that the rest is not searched again
        length = 1;
      }
      word += rest_.substr(0, length);
      rest_.remove_prefix(length);
    }
    return word;
  }

  std::string_view rest_;
  const ScriptText& text_;
  std::vector<ShellCommand> commands_ = std::vector<ShellCommand>(1);
  std::vector<std::pair<std::size_t, std::string>> awaited_;
  std::string unclosed_;
};

struct WordExpander {
  Variables& variables;
  int depth = 0;
  bool is_here = false;  // a here-document keeps its quotes

  // `inner` is between ${ and }.
  std::string parameter(std::string_view inner) {
    const std::string_view name = inner.substr(0, nameLength(inner));
    std::string_view form = inner.substr(name.size());
    if (name.empty()) return {kFromOutside};
    std::string value = variables.expanded(name);
    if (form == "[@]" || form == "[*]") return value;
    const bool fills_empty = form.starts_with(':');
    form.remove_prefix(fills_empty ? 1 : 0);
    const bool has_default = form.starts_with('-') || form.starts_with('=');
    if (has_default && fills_empty && value.empty()) value = expand(form.substr(1), false, false);
    // The default may hold a launcher's flags.
    if (has_default && value == std::string{kFromOutside} && !mentionsIn(form).empty()) value += form;
    if (form.starts_with('=')) variables.set(name, value, false);
    if (value.find(kWordBreak) != kOpen) return kNotEvaluated + value;
    return form.empty() || has_default || form.starts_with('?') ? value : kNotEvaluated + std::string(form);
  }

  std::string substitution(std::string_view piece) {
    if (piece.starts_with("${")) return parameter(piece.substr(2, piece.size() - 3));
    if (!piece.starts_with("$((") || !piece.ends_with("))")) {
      variables.text().markUnread(piece, "is inside a command substitution");
      return {kFromCommand};
    }
    const std::string expression = expand(piece.substr(3, piece.size() - 5), true, false);
    if (const auto value = integerValue(expression, variables)) return std::to_string(*value);
    return {expression.find(kFromOutside) != kOpen ? kFromOutside : kNotEvaluated};
  }

  std::string expand(std::string_view word, bool quoted, bool splits) {
    if (depth > kMostNested) return {kNotEvaluated};
    WordExpander inner{variables, depth + 1};
    std::string result;
    while (!word.empty()) {
      variables.text().spend(16);
      const bool is_plain = word[0] == '(' || (quoted && word[0] == '\'') || (is_here && word[0] == '"');
      const std::size_t named = word[0] == '$' ? nameLength(word.substr(1)) : 0;
      const std::size_t length = named > 0 ? named + 1 : is_plain ? 1 : pieceLength(word);
      if (length == kOpen) return result + kNotEvaluated + std::string(word);
      const std::string_view piece = word.substr(0, length);
      word.remove_prefix(length);
      if (length == 1) {
        // $1 and $@; braces that a shell would multiply out.
        result += piece == "$" && !word.empty() ? kFromOutside
                  : piece == "{" && !quoted     ? kNotEvaluated
                                                : piece[0];
      } else if (piece[0] == '\\') {
        if (piece[1] != '\n')
          result += quoted && std::string_view("$`\"\\").find(piece[1]) == kOpen ? piece : piece.substr(1);
      } else if (piece[0] == '\'' || piece[0] == '"') {
        const std::string_view between = piece.substr(1, length - 2);
        result += piece[0] == '"' ? inner.expand(between, true, false) : std::string(between);
      } else {
        std::string value = named > 0 ? inner.parameter(piece.substr(1)) : inner.substitution(piece);
        if (splits)
          std::ranges::replace_if(
              value, [](char c) { return c == ' ' || c == '\t' || c == '\n'; }, kWordBreak);
        result += value;
      }
    }
    return result;
  }
};

}  // namespace

std::vector<ShellCommand> shellCommands(std::string_view script, const ScriptText& text) {
  return CommandSplitter(script, text).cut();
}

std::string expandWord(std::string_view word, Variables& variables) {
  if (!word.starts_with('(') || !word.ends_with(')'))
    return WordExpander{variables}.expand(word, false, false);
  std::string items;
  for (const ShellCommand& line : shellCommands(word.substr(1, word.size() - 2), variables.text())) {
    for (const std::string& item : expandWords(line.words, variables)) items += kWordBreak + item;
  }
  return items;
}

std::string expandHereDocument(const ShellCommand& command, Variables& variables) {
  if (!command.expands_here) return command.here_document;
  return WordExpander{variables, 0, true}.expand(command.here_document, true, false);
}

Strings expandWords(const Strings& words, Variables& variables) {
  Strings expanded;
  for (const std::string& word : words) {
    const std::string text = WordExpander{variables}.expand(word, false, true);
    for (const std::string_view part : input::split(text, kWordBreak)) {
      if (!part.empty()) expanded.emplace_back(part);
    }
  }
  return expanded;
}

bool isAmong(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::count(words, word) > 0;
}

bool isPrompt(std::string_view word) {
  return isAmong(word, {"$", "+", "++"}) || word.ends_with("]$") || word.ends_with("]#") ||
         (word.find('@') != std::string_view::npos && word.find_first_of("={\"") == std::string_view::npos &&
          !word.starts_with('$'));
}

ShellAssignment::ShellAssignment(std::string_view word) {
  const std::size_t length = nameLength(word);
  appends = word.substr(length).starts_with("+=");
  if (length == 0 || !(appends || word.substr(length).starts_with('='))) return;
  name = word.substr(0, length);
  value = word.substr(length + (appends ? 2 : 1));
}

}  // namespace fabsim::script

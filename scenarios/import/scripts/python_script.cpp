#include <algorithm>

#include "scenarios/format/text.hpp"
#include "scenarios/import/scripts/readers.hpp"

namespace fabsim::script {
namespace {

// The length of the string that `text` starts with; 1 for any other letter.
std::size_t pythonPieceLength(std::string_view text) {
  if (text[0] != '"' && text[0] != '\'') return 1;
  const std::string_view quote = text.substr(0, text.starts_with(std::string(3, text[0])) ? 3 : 1);
  for (std::size_t i = quote.size(); i < text.size(); i += text[i] == '\\' ? 2 : 1) {
    if (text.substr(i).starts_with(quote)) return i + quote.size();
    if (text[i] == '\n' && quote.size() == 1) return i;
  }
  return text.size();
}

// Cuts at `separators` outside strings and brackets, and drops comments.
Strings cutPython(std::string_view text, std::string_view separators) {
  Strings parts(1);
  int depth = 0;
  while (!text.empty()) {
    const char first = text[0];
    const bool skips = first == '#' || text.starts_with("\\\n");
    const std::size_t length = first == '#' ? std::min(text.find('\n'), text.size())
                               : skips      ? 2
                                            : pythonPieceLength(text);
    depth += first == '(' || first == '[' || first == '{'                  ? 1
             : (first == ')' || first == ']' || first == '}') && depth > 0 ? -1
                                                                           : 0;
    if (depth == 0 && separators.find(first) != std::string_view::npos) {
      parts.emplace_back();
    } else if (!skips) {
      parts.back() += text.substr(0, length);
    }
    text.remove_prefix(length);
  }
  return parts;
}

// What is between `start` and the last letter, if the text is such a call or subscript. Empty otherwise.
std::string_view insideOf(std::string_view text, std::string_view start) {
  text = input::trimmed(text);
  const bool closed = text.ends_with(')') || text.ends_with(']') || text.ends_with('}');
  return text.starts_with(start) && closed ? text.substr(start.size(), text.size() - start.size() - 1) : "";
}

// A plain string, or str() of integer arithmetic. A single / would give a float.
std::string pythonValue(std::string_view expression, const Variables& environment) {
  expression = input::trimmed(expression);
  if (const std::string_view sum = insideOf(expression, "str("); sum.find('/') == std::string_view::npos) {
    if (const auto number = integerValue(sum, Variables(environment.text()))) return std::to_string(*number);
  }
  const bool is_string = expression.size() > 1 && pythonPieceLength(expression) == expression.size();
  const std::string_view text = is_string ? expression.substr(1, expression.size() - 2) : "\\";
  return text.find_first_of("\\\"'") == std::string_view::npos ? std::string(text)
                                                               : std::string{kNotEvaluated};
}

// The names and values of `os.environ[A] = B` or `os.environ.update({A: B, ...})`.
std::vector<Strings> environmentPairs(std::string_view statement) {
  statement.remove_prefix(statement.starts_with("os.") ? 3 : 0);
  const Strings sides = cutPython(statement, "=");
  if (const std::string_view key = insideOf(sides[0], "environ["); !key.empty() && sides.size() == 2)
    return {{std::string(key), sides[1]}};
  std::vector<Strings> pairs;
  for (const std::string& item : cutPython(insideOf(insideOf(statement, "environ.update("), "{"), ",")) {
    if (Strings pair = cutPython(item, ":"); pair.size() == 2) pairs.push_back(std::move(pair));
  }
  return pairs;
}

// `why` says why the statement may not count, if so.
void readPythonStatement(std::string_view statement, const std::string& why, Variables& environment) {
  const auto has = [&](std::string_view word) { return statement.find(word) != std::string_view::npos; };
  const std::vector<Strings> pairs = environmentPairs(statement);
  for (const Strings& pair : pairs) {
    const std::string name = pythonValue(pair[0], environment);
    if (nameLength(name) != name.size()) continue;
    why.empty() ? environment.set(name, pythonValue(pair[1], environment)) : environment.doubt(name, why);
  }
  if (!pairs.empty()) return;
  if (statement.starts_with("print(") || has("getenv(") || has("environ.get(")) {
    environment.text().markHarmless(statement);
  } else if (nameLength(statement) > 0 && isNcclName(statement)) {
    environment.text().markUnread(statement, "is a Python variable, not one of the environment");
  } else {
    environment.doubtAllIn(statement,
                           has("setdefault(") ? "is only a default" : "is in a form that is not read");
  }
}

}  // namespace

// Only statements without indentation surely run.
Variables readPythonScript(ScriptText& text) {
  Variables environment(text);
  bool started = false;
  for (const std::string& line : cutPython(text.tagged(), "\n")) {
    const bool surely = nameLength(line) > 0 &&
                        !isAmong(line.substr(0, nameLength(line)), {"if", "elif", "else", "for", "while"});
    const char* why = !surely   ? "is set in a function, branch or loop"
                      : started ? "is set after NCCL has started"
                                : "";
    for (const std::string& statement : cutPython(line, ";"))
      readPythonStatement(input::trimmed(statement), why, environment);
    started = started || (surely && line.find("init_process_group(") != std::string::npos);
  }
  return environment;
}

}  // namespace fabsim::script

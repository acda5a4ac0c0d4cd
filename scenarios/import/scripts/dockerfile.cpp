#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "scenarios/format/text.hpp"
#include "scenarios/import/scripts/readers.hpp"

namespace fabsim::script {
namespace {

// A backslash joins lines, over any comments and empty lines. A here-document's lines are no instructions.
Strings instructionsOf(std::string_view text) {
  Strings instructions;
  bool goes_on = false;
  std::string last_line;
  for (std::string_view line : input::split(text, '\n')) {
    const std::string_view bare = input::trimmed(line);
    if (!last_line.empty()) {
      if (bare == last_line) last_line.clear();
      continue;
    }
    if (bare.empty() || bare.starts_with('#')) continue;
    if (!goes_on) instructions.emplace_back();
    goes_on = bare.ends_with('\\');
    instructions.back() += goes_on ? line.substr(0, line.rfind('\\')) : line;
    if (const std::size_t here = bare.find("<<"); here != std::string_view::npos) {
      const std::string_view rest = bare.substr(std::min(bare.find_first_not_of("<-'\"", here), bare.size()));
      last_line = rest.substr(0, nameLength(rest));
    }
  }
  return instructions;
}

// Only blanks outside quotes end a word: `;` and `#` are text.
Strings dockerWords(std::string_view text) {
  Strings words(1);
  char quote = 0;
  for (const char letter : text) {
    const bool escaped = words.back().ends_with('\\');
    if (!escaped && (quote != 0 ? letter == quote : letter == '"' || letter == '\''))
      quote = quote == 0 ? letter : '\0';
    if (quote == 0 && !escaped && (letter == ' ' || letter == '\t')) {
      words.emplace_back();
    } else {
      words.back() += letter;
    }
  }
  std::erase(words, "");
  return words;
}

// The values of one ENV are expanded before any is set.
void readEnvInstruction(std::string_view arguments, Variables& image, Variables& build) {
  const Strings words = dockerWords(arguments);
  Variables before = build.copy();
  const auto set = [&](std::string_view name, std::string_view typed) {
    const std::string value = expandWord(typed, before);
    build.set(name, value);
    image.set(name, value);
  };
  if (words.size() > 1 && nameLength(words[0]) == words[0].size()) {
    const std::string_view value = input::trimmed(arguments.substr(words[0].size()));
    if (isNcclName(words[0]) && value.starts_with("= "))
      image.text().refuse(words[0], "write NAME=VALUE without spaces");
    return set(words[0], value);
  }
  for (const std::string& word : words) {
    if (const ShellAssignment assignment(word); !assignment.name.empty())
      set(assignment.name, assignment.value);
  }
}

Strings commandOf(std::string_view arguments) {
  const nlohmann::json list = nlohmann::json::parse(arguments, nullptr, false);
  Strings words;
  for (const nlohmann::json& word : list) {
    if (list.is_array() && word.is_string()) words.push_back(word.get<std::string>());
  }
  return words.empty() ? Strings{"sh", "-c", std::string(arguments)} : words;
}

}  // namespace

Variables readDockerfile(ScriptText& text) {
  Variables image(text), build(text), global(text);  // the last two with the ARGs
  std::map<std::string, Variables> stages;
  std::string stage;
  Strings entry_point, command;
  for (const std::string& line : instructionsOf(text.tagged())) {
    const Strings words = dockerWords(line);
    if (words.size() < 2) continue;
    const std::string verb = input::uppered(words[0]);
    const std::string_view arguments = input::trimmed(input::trimmed(line).substr(verb.size()));
    if (verb == "FROM") {
      stages.insert_or_assign(stage, image.copy());
      const bool is_named = words.size() > 3;
      const auto base = stages.find(input::lowered(words[words.size() - (is_named ? 3 : 1)]));
      build = image = base == stages.end() ? Variables(text) : base->second;
      stage = is_named ? input::lowered(words.back()) : "-";
      if (base == stages.end()) entry_point = command = {};
    } else if (verb == "ENV") {
      readEnvInstruction(arguments, image, build);
    } else if (verb == "ARG") {
      for (const std::string& word : dockerWords(arguments)) {
        const std::string name = word.substr(0, nameLength(word));
        const std::string value =
            name == word ? global.expanded(name) : expandWord(word.substr(name.size() + 1), build);
        if (image.find(name) == nullptr) (stage.empty() ? global : build).set(name, value);
        const bool is_used = text.tagged().find("$" + untagged(name)) != std::string::npos ||
                             text.tagged().find("${" + untagged(name)) != std::string::npos;
        text.spend(text.tagged().size());
        is_used ? text.markHarmless(name)
                : text.markUnread(name, "is an ARG, which lasts only for the build");
      }
    } else if (verb == "RUN") {
      for (const std::string_view mention : mentionsIn(arguments)) {
        if (mention.data()[-1] != '$' && mention.data()[-1] != '{')
          text.markUnread(mention, "is in a step of the build");
      }
    } else if (verb == "ENTRYPOINT" || verb == "CMD") {
      (verb == "CMD" ? command : entry_point) = commandOf(arguments);
    }
  }
  entry_point.insert(entry_point.end(), command.begin(), command.end());
  return readCommand(entry_point, image);
}

}  // namespace fabsim::script

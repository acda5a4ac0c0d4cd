#include <fmt/core.h>

#include "scenarios/format/text.hpp"
#include "scenarios/import/scripts/readers.hpp"

namespace fabsim::script {

Variables readEnvOutput(std::string_view output, ScriptText& text) {
  Variables variables(text);
  bool in_function = false;
  for (const std::string_view line : input::split(output, '\n')) {
    in_function = line.starts_with("BASH_FUNC_") || (in_function && line != "}");
    const ShellAssignment assignment(input::trimmed(line));
    if (!assignment.name.empty() && !in_function)
      variables.set(assignment.name, std::string(assignment.value));
    text.markHarmless(in_function ? line : assignment.value);
  }
  return variables;
}

Variables readNcclConf(ScriptText& text) {
  Variables variables(text);
  for (const std::string_view line : input::split(text.tagged(), '\n')) {
    const Variables own = readShellScript(line, Variables(text));
    for (const auto& [name, value] : own.all()) {
      if (!isNcclName(name) || !value.certain || value.mentions.empty()) continue;
      const std::string& mention = value.mentions.front();
      const Value* first = variables.find(name);
      if (first != nullptr && first->text != value.text) {
        text.markUnread(mention,
                        fmt::format("is set at line {} already", text.lineOf(first->mentions.front())),
                        "variable-set-twice");
        continue;
      }
      variables.set(mention, value.text);
      if (line != mention + "=" + value.text) {
        text.warn(
            mention, "conf-not-literal",
            "is taken as a shell would take it. NCCL would keep any export, quotes, spaces or comment as "
            "part of the name or the value",
            "In nccl.conf write only NAME=VALUE.");
      }
    }
  }
  return variables;
}

}  // namespace fabsim::script

#include <algorithm>
#include <string>

#include "scenarios/format/text.hpp"
#include "scenarios/import/scripts/readers.hpp"

namespace fabsim::script {
namespace {

bool startsWithAny(std::string_view line, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts, [&](std::string_view start) { return line.starts_with(start); });
}

// `env:`, `- name: NCCL_ALGO`, `"env": [` or `- NCCL_ALGO=Ring`.
bool isManifestLine(std::string_view line) {
  const bool is_item = line.starts_with("- ");
  line.remove_prefix(std::min(line.find_first_not_of("-{[\"' "), line.size()));
  const std::string_view key = line.substr(0, nameLength(line)), rest = line.substr(key.size());
  if (!startsWithAny(rest, {":", "\":"})) return is_item && isNcclName(key);
  return isNcclName(key) || (is_item && key == "name") ||
         isAmong(key, {"apiVersion", "kind", "spec", "containers", "services", "env", "envs", "environment",
                       "command", "args", "Env"});
}

}  // namespace

// The first line that only one format can have decides, since a script may hold any of the others.
Format formatOf(std::string_view file, std::string_view text) {
  const std::string name = input::lowered(file.substr(file.rfind('/') + 1));
  if (name.find("nccl.conf") != std::string::npos) return Format::NcclConf;
  if (text.starts_with("#!"))
    return text.substr(0, text.find('\n')).find("python") == std::string_view::npos ? Format::Shell
                                                                                    : Format::Python;
  if (name.ends_with(".py")) return Format::Python;
  for (const std::string_view whole : input::split(text, '\n')) {
    const std::string_view line = input::trimmed(whole);
    if (line.starts_with('#')) continue;
    const bool imports = line.starts_with("import ") ||
                         (line.starts_with("from ") && line.find(" import ") != std::string_view::npos);
    if (imports || line.starts_with("os.")) return Format::Python;
    if (startsWithAny(line, {"FROM ", "from ", "ENV ", "ARG "})) return Format::Dockerfile;
    if (isManifestLine(line)) return Format::Manifest;
    if (startsWithAny(whole, {"SHLVL=", "_=/", "PWD=/", "OLDPWD=/", "LS_COLORS=", "BASH_FUNC_",
                              "SSH_CLIENT=", "HOSTNAME="}) &&
        line.find_first_of("$`") == std::string_view::npos &&
        text.find("\nexport ") == std::string_view::npos)
      return Format::EnvOutput;
    const bool holds_other =
        line.find("<<") != std::string_view::npos || line.find(" -c ") != std::string_view::npos;
    if (line.starts_with("export ") || (holds_other && ShellAssignment(line).name.empty())) break;
  }
  return Format::Shell;
}

}  // namespace fabsim::script

#pragma once

#include <string_view>

#include "scenarios/import/scripts/script_variables.hpp"
#include "scenarios/import/scripts/shell_words.hpp"

namespace fabsim::script {

enum class Format { Shell, NcclConf, EnvOutput, Dockerfile, Manifest, Python };

// By the text, since these files have any name; only nccl.conf is known by its name alone.
Format formatOf(std::string_view file, std::string_view text);

// The variables that the script's job starts with, or those at its end if it starts none. `start` are those
// that the script has from a container.
Variables readShellScript(std::string_view script, const Variables& start);

// The same for one command that no shell expands, as in a container's `command`.
Variables readCommand(const Strings& words, const Variables& start);

// Files of NAME=VALUE lines, where no shell reads the values.

// What `env` or `printenv` printed.
Variables readEnvOutput(std::string_view output, ScriptText& text);

// As in NCCL, a variable's first line counts.
Variables readNcclConf(ScriptText& text);

// The variables that the last stage's container starts its command with.
Variables readDockerfile(ScriptText& text);

// The variables of the containers in Kubernetes manifests or a Compose file, as YAML or JSON.
Variables readManifest(ScriptText& text);

// What a Python program puts into os.environ at its top level.
Variables readPythonScript(ScriptText& text);

}  // namespace fabsim::script

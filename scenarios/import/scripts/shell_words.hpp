#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "scenarios/import/scripts/script_variables.hpp"

namespace fabsim::script {

using Strings = std::vector<std::string>;

struct ShellCommand {
  Strings words;               // as typed, with their quotes
  Strings files;               // that it is redirected to or from
  std::string here_document;   // or here-string
  bool expands_here = false;   // the here-document's last line is named without quotes
  std::string_view end = ";";  // the operator after it; "()" for a function's name
};

// Cuts a script as a shell would, less its comments. Refuses a quote that an NCCL variable's line leaves
// open.
std::vector<ShellCommand> shellCommands(std::string_view script, const ScriptText& text);

// Takes off quotes, and fills in the file's own variables and arithmetic. As in an assignment, it is one
// word.
std::string expandWord(std::string_view word, Variables& variables);

std::string expandHereDocument(const ShellCommand& command, Variables& variables);

// As for a command, whose words are split at the blanks of a variable outside quotes.
Strings expandWords(const Strings& words, Variables& variables);

bool isAmong(std::string_view word, std::initializer_list<std::string_view> words);

// What a terminal or `set -x` shows before a command: `$`, `+`, `me@gpu01:~$`, or `[me@gpu01` and `~]$`.
bool isPrompt(std::string_view word);

// NAME=VALUE. `name` is empty for any other word.
struct ShellAssignment {
  explicit ShellAssignment(std::string_view word);

  std::string_view name, value;
  bool appends = false;
};

// Which commands may start the job, and what their flags hand to it. Words are expanded.

// How likely a command is to be the job. Only a script's likeliest count.
enum class JobLikelihood { None, Program, Launcher, NcclProgram };

JobLikelihood jobLikelihoodOf(const Strings& words);

// Applies mpirun's -x, srun's --export, docker's -e, env's arguments and the like.
void applyLaunchFlags(const Strings& words, Variables& variables);

// The index of the script in `bash -c SCRIPT` or `sbatch --wrap SCRIPT`.
std::optional<std::size_t> innerScriptOf(const Strings& words);

// Whether the command runs the script on its standard input, as sbatch does.
bool runsItsInput(const Strings& words);

}  // namespace fabsim::script

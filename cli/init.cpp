#include <filesystem>

#include "cli/output.hpp"
#include "scenarios/input_error.hpp"
#include "scenarios/starter.hpp"

namespace fabsim::cli {

ExitCode initCommand(const std::string& file, bool force) {
  std::error_code unreadable;
  if (!force && file != "-" && std::filesystem::exists(file, unreadable)) {
    throw InputError(file + ": exists already; name another file, or replace it with --force");
  }
  writeText(file, starterScenario());
  if (file != "-") writeText("-", "Wrote " + file + ". Edit it, then give it to `fabsim run`.\n");
  return Done;
}

}  // namespace fabsim::cli

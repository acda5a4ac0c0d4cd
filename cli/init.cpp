#include <filesystem>

#include "cli/commands.hpp"
#include "scenarios/export/export.hpp"
#include "scenarios/input_error.hpp"

namespace fabsim::cli {
namespace {

// The build and an installation both keep it at this place beside the program.
std::string commentForEditors() {
  std::error_code absent;
  const std::filesystem::path program = std::filesystem::read_symlink("/proc/self/exe", absent);
  const std::filesystem::path schema =
      std::filesystem::canonical(program.parent_path() / FABSIM_SCHEMA, absent);
  return absent ? "" : schemaComment(schema);
}

ExitCode init(const std::string& file, bool force, Console& console) {
  std::error_code unreadable;
  if (!force && file != "-" && std::filesystem::exists(file, unreadable)) {
    throw InputError(file + ": exists already; name another file, or replace it with --force");
  }
  console.outputs.add(Kind::Scenario, "init", file);
  console.write(Kind::Scenario, [] { return commentForEditors() + starterScenario(); });
  console.print("Wrote " + file + ". Edit it, then give it to `fabsim run`.\n");
  return Done;
}

}  // namespace

Action initCommand(CLI::App& command, Console& console) {
  const auto file = std::make_shared<std::string>("scenario.yaml");
  command.add_option("file", *file, "Where to write it; - prints it (default: scenario.yaml)")
      ->type_name("OUT");
  const CLI::Option* force = command.add_flag("--force")->description("Replace the file if it is a scenario");
  return [file, force, &console] { return init(*file, force->as<bool>(), console); };
}

}  // namespace fabsim::cli

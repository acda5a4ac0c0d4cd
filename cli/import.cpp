#include "calibration/import/import.hpp"

#include "cli/commands.hpp"

namespace fabsim::cli {
namespace {

struct ImportArguments {
  std::vector<std::string> files;
  std::string json;
};

ExitCode import(const ImportArguments& arguments) {
  const calibration::Imported imported = calibration::importFiles(arguments.files);
  checkTargets({{"--json", arguments.json}}, arguments.files);
  printNotes(imported.notes);
  if (!arguments.json.empty()) writeText(arguments.json, toJson(imported));
  if (arguments.json != "-") writeText("-", toText(imported));
  return Done;
}

}  // namespace

Action importCommand(CLI::App& command) {
  const auto arguments = std::make_shared<ImportArguments>();
  command
      .add_option("files", arguments->files,
                  "Logs, measurements or listings of host tools; - is standard input")
      ->required()
      ->type_name("FILE");
  command.add_option("--json", arguments->json, "Also write JSON to OUT; with -, print only that")
      ->type_name("OUT");
  return [arguments] { return import(*arguments); };
}

}  // namespace fabsim::cli

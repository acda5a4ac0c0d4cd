#include "scenarios/import/import.hpp"

#include "cli/commands.hpp"

namespace fabsim::cli {

Action importCommand(CLI::App& command, Console& console) {
  const auto files = std::make_shared<std::vector<std::string>>();
  command
      .add_option("files", *files,
                  "Logs, measurements, listings of host tools, or folders of them; - is standard input")
      ->required()
      ->type_name("FILE");
  addJsonFlag(command, console, Kind::Import);
  return [files, &console] {
    const importer::Imported imported = importer::importFiles(*files);
    console.outputs.check();
    console.notes(imported.notes);
    console.write(Kind::Import, [&] { return toJson(imported); });
    console.print(toText(imported));
    return Done;
  };
}

}  // namespace fabsim::cli

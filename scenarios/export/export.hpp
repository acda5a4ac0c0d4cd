#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "scenarios/scenario.hpp"

namespace fabsim {

// The scenario with every default filled in. Either text loads to the same hosts, fabric and jobs, and ends
// with a newline.
struct ResolvedScenario {
  Scenario scenario;
  std::string yaml;  // comments give each value's origin
  std::string json;
};

// Arguments and errors are those of loadScenario. Reads the file once, so it may be a pipe.
ResolvedScenario resolveScenario(const std::filesystem::path& file,
                                 const std::vector<std::string>& settings = {});

// A JSON Schema (draft 7) of scenario files, from the keys' declarations. It knows each key by itself, in its
// usual spelling, and no rule that joins two.
std::string scenarioSchema();

// The comment by which editors' YAML support finds a schema.
std::string schemaComment(const std::filesystem::path& schema);

// Markdown for every key and catalogue figure: the text of docs/scenario-reference.md.
std::string referencePage();

// The commented file that `fabsim init` writes.
std::string starterScenario();

}  // namespace fabsim

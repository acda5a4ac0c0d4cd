#pragma once

#include <string>
#include <vector>

#include "scenarios/measurements/sweep.hpp"

namespace fabsim::importer {

struct Imported {
  std::vector<Sweep> sweeps;       // with distinct ids
  std::string scenario;            // from the listings of host tools; empty without any
  std::vector<std::string> notes;  // what was not read, or is in doubt
};

// Knows each file by its content. A folder stands for the files below it in which something is recognised.
// Throws InputError, also for a file in which nothing is recognised.
Imported importFiles(const std::vector<std::string>& paths);

// The same for a command that has no use for listings: they are named in a note.
Imported importMeasurements(const std::vector<std::string>& paths);

// Whether the file is meant as a scenario, right or wrong, rather than as something to import.
bool isScenarioFile(const std::string& path);

// `name` is for messages and ids.
Imported importText(const std::string& text, const std::string& name);

// Either can be read again: the JSON by importFiles, and the text as a scenario if there were listings.
std::string toJson(const Imported& imported);
std::string toText(const Imported& imported);

}  // namespace fabsim::importer

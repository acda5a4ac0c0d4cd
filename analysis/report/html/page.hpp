#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "models/cluster/cluster.hpp"
#include "models/simulation/result.hpp"

// One HTML file that draws a command's JSON, and loads nothing. The drawing is done by the scripts in page/.
namespace fabsim::html {

struct Heading {
  std::string command;  // which selects the script: "run", "compare", "sweep", "validate" or "diagnose"
  std::vector<std::string> inputs;
  std::vector<std::string> settings;
};

// Throws InputError if this build has no charting library.
void requireCharts();

// `result` is what the command's --json writes, and `details` any further JSON that its script reads.
std::string page(const Heading& heading, std::string_view result, std::string_view details = "null");

// What a run's page shows beyond the run's JSON: the cluster, its cabling, and the surveys of as many sizes
// as keep the file small. The run must have had RunOptions::survey.
std::string runDetails(const Cluster& cluster, const RunResult& result);

// A shortcut may simulate one link for several alike. For each link of the survey, this is the one that shows
// its traffic: itself, the one that stood for it, or nothing where that is not known.
std::vector<std::optional<std::size_t>> standIns(const Cluster& cluster, const SimulationResult& simulation);

// Compiled in by cmake/ReportAssets.cmake.

std::string_view styleSheet();
std::string_view pageScripts();
std::string_view chartLibrary();  // empty if the build found none
std::string_view chartLicence();

}  // namespace fabsim::html

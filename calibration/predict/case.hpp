#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "scenarios/measurements/sweep.hpp"
#include "scenarios/scenario.hpp"
#include "scenarios/sections/document.hpp"

namespace fabsim::calibration {

using importer::kFlows, importer::kWriteOneWay, importer::kWriteStream;
using importer::LoggedHost, importer::Row, importer::Sweep;

inline constexpr std::int64_t kLargestSize = std::int64_t{64} << 30;

// What the user adds to what the sweeps say.
struct Setup {
  std::string scenario;                 // a file; without one, each sweep's own facts make its cluster
  std::vector<std::string> settings;    // of --set
  std::string profile;                  // a file
  std::string profiles;                 // a folder with one for each cluster
  std::int64_t largest = kLargestSize;  // of the sizes to use
  bool as_intended = false;  // a cluster that is made of a sweep lacks the faults that the sweep shows
};

struct Observation {
  std::int64_t bytes = 0;
  double time_us = 0;
  std::size_t row = 0;  // of the sweep
};

// A sweep, and the scenario that should reproduce it.
struct Case {
  Sweep sweep;
  std::string yaml;
  std::filesystem::path file;  // names the text, and other files are relative to it
  std::vector<std::string> settings;
  bool described = false;             // by a scenario, rather than by the sweep alone
  std::string gpu;                    // the catalogue's name
  std::vector<std::string> assumed;   // "hosts.nics=8": what neither the sweep nor the user stated
  std::vector<std::string> warnings;  // of the model
  std::string misplaced;              // the one of them that says the sweep's hosts were not found, if any
  std::string guess;                  // a sentence, if even the NICs' speed had to be assumed
  std::vector<Observation> observations;

  // With `more` settings last. Throws InputError.
  input::Document load(const std::vector<std::string>& more = {}) const;
};

struct Cases {
  std::vector<Case> cases;
  std::vector<std::pair<std::string, std::string>> left_out;  // each sweep's id, and why
};

// Throws InputError if no sweep can be simulated.
Cases casesOf(const std::vector<Sweep>& sweeps, const Setup& setup);

// The name of a cluster's profile in Setup::profiles.
std::string profileNameOf(const std::string& cluster);

// At most `most` of them, evenly spread, with the first and the last.
std::vector<Observation> thinned(const std::vector<Observation>& observations, std::size_t most);

inline constexpr std::string_view kThroughCpu = "hosts.nic.path=phb";

// A scenario of what the sweep says of its machines, with a job that settings are to complete. Adds what it
// had to guess to `assumed`. Throws InputError if that is too much; `settings` may tell what the sweep lacks.
std::string clusterOf(const Sweep& sweep, const std::vector<std::string>& settings,
                      std::vector<std::string>& assumed);

// The sweep without what it shows of faults: sockets, no GPUDirect, small packets. If neither it nor
// `settings` give its NICs' speed, it gets that of NVIDIA's DGX with its GPU, and `guess` says so.
Sweep asIntended(Sweep sweep, const std::vector<std::string>& settings, std::string& guess);

// nccl-tests rounds sizes down to whole blocks, so 64 MiB may be printed as a little less.
inline bool reaches(std::int64_t bytes, Bytes size) { return bytes >= size.count() - size.count() / 1000; }
inline bool isLarge(std::int64_t bytes) { return reaches(bytes, mebibytes(64)); }

}  // namespace fabsim::calibration

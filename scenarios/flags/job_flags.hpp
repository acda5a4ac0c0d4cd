#pragma once

#include <array>
#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "scenarios/scenario.hpp"

// The flags of nccl-tests and mpirun, and files of variables, as changes to a scenario's first job.
namespace fabsim {

struct FlagDeclaration {
  std::string_view letter;  // may be empty
  std::string_view name;
  std::string_view help;

  // As CLI11 takes them: "-b,--minbytes".
  std::string spellings() const {
    return (letter.empty() ? "--" : "-" + std::string(letter) + ",--") + std::string(name);
  }
};

// Each takes one value.
std::span<const FlagDeclaration> jobFlagDeclarations();

struct JobFlags {
  std::map<std::string, std::string> values;  // by the declaration's name; empty for a flag not given
  std::vector<std::string> env_files;

  bool empty() const;
};

// The scenario's own keys yield to the flags, and those to `settings`. Throws InputError.
Scenario loadScenario(const std::filesystem::path& file, const std::vector<std::string>& settings,
                      const JobFlags& flags);

struct FlaggedScenario {
  Scenario scenario;
  std::vector<std::string> settings;  // that give it without the flags
  std::vector<std::string> notes;     // on the flags and files, for a command that does not show findings
};

FlaggedScenario loadFlagged(const std::filesystem::path& file, const std::vector<std::string>& settings,
                            const JobFlags& flags);

// Describing a cluster on the command line, with or without a scenario file.

// A flag that is short for `--set KEY=`.
struct ShortForm {
  std::string_view flag, key, help;
};

inline constexpr std::array kShortForms{
    ShortForm{"--hosts", "hosts.count", "How many hosts, as in 16"},
    ShortForm{"--gpu", "hosts.gpu", "Their GPU, as in H100"},
    ShortForm{"--fabric", "fabric.type", "roce, infiniband or tcp"},
    ShortForm{"--speed", "fabric.speed", "Of every link, as in 400G"},
    ShortForm{"--collective", "jobs.0.collective", "By nccl-tests' name (all_reduce, if there is no file)"},
};

// Makes `settings` stand for a scenario file that was not named, and returns the name to load them by. Throws
// InputError if there are none.
std::string describeWithoutFile(std::vector<std::string>& settings, bool flags_give_sizes = false);

}  // namespace fabsim

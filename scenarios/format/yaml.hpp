#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "scenarios/format/key.hpp"
#include "scenarios/format/limits.hpp"
#include "scenarios/format/node.hpp"

// YAML text to nodes, within the limits of limits.hpp. Everything here throws InputError.
namespace fabsim::traces {
class StepCache;
}

namespace fabsim::input {

// Stands for the scenario file where flags give every key. It reads as an empty map.
inline constexpr std::string_view kNoScenarioFile = "<command line>";

// A program that writes files defines this, to learn of every file that readFile reads.
[[gnu::weak]] void onRead(const std::filesystem::path& file);

// `context` starts the message when the file cannot be read. It stops just past `most` bytes.
std::string readFile(const std::filesystem::path& file, const std::string& context = "",
                     std::size_t most = kMaxFileBytes);

// Files already read, as a pipe can be read only once, and a trace takes long. Copies share the traces.
struct FileTexts {
  std::map<std::filesystem::path, std::string> texts;
  std::shared_ptr<traces::StepCache> steps;
};

// The text of a file that the key `name` asks for.
const std::string& readNamedFile(const Node& name, const std::filesystem::path& file, FileTexts& files);

// Places are "name:line".
Node readYaml(const std::string& text, const std::string& name);

// Every node gets the same place.
Node readYamlValue(const std::string& text, const std::string& place);

struct Excess {
  int line = 0;  // from 0
  std::string cause;
};

// Where a text plainly passes a limit. yaml-cpp would take many seconds to get there, and queues every token
// of a bracketed value first, at some 300 bytes each. This count does not know quotes, so it leaves the depth
// some slack.
std::optional<Excess> findExcess(std::string_view yaml);

std::string tooDeep();
std::string tooManyValues();

// The tree must have been checked against the key.
void sortAsDeclared(Node& node, const Key& key);

// On one line, as `--set` takes it.
std::string flowText(const Node& node);

// A comment gives each value's origin or place.
std::string writeYaml(const Node& root);

}  // namespace fabsim::input

#include "scenarios/load.hpp"

#include "scenarios/format/yaml.hpp"
#include "scenarios/sections/document.hpp"

namespace fabsim {

Scenario loadScenario(const std::filesystem::path& file, const std::vector<std::string>& settings) {
  return input::readDocument(input::readFile(file), file, settings).scenario;
}

Scenario parseScenario(const std::string& yaml, const std::vector<std::string>& settings) {
  return input::readDocument(yaml, "scenario.yaml", settings).scenario;
}

}  // namespace fabsim

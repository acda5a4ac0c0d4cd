#pragma once

#include <string>

namespace fabsim {

enum class Severity { Info, Warning, Error };

// Something the user should know about a scenario or its result.
struct Finding {
  std::string id;  // stable, for scripts: "inert", "lossy-traffic-class"
  Severity severity = Severity::Warning;
  std::string key;  // the scenario key it concerns, as `--set` spells it
  std::string message;
  std::string fix;

  bool operator==(const Finding&) const = default;
};

}  // namespace fabsim

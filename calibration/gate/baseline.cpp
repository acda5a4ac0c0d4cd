#include <fmt/core.h>

#include <cmath>

#include "calibration/gate/validation.hpp"
#include "scenarios/format/json_binder.hpp"
#include "scenarios/format/json_text.hpp"
#include "scenarios/import/source.hpp"

namespace fabsim::calibration {
namespace {

using input::JsonBinder;

constexpr int kBaselineFormat = 1;
constexpr double kTolerance = 0.01;

Baseline errorsByName(const Validation& validation) {
  Baseline all;
  for (const Comparison& sweep : validation.sweeps) all[sweep.name] = sweep.errors();
  for (const auto& [knob, changes] : validation.changes) {
    for (const Comparison& change : changes) all[change.name] = change.errors();
  }
  return all;
}

}  // namespace

std::string baselineOf(const Validation& validation) {
  Json json{{"format", kBaselineFormat}, {"kind", "baseline"}};
  for (const auto& [name, errors] : errorsByName(validation)) {
    for (std::size_t band = 0; band < kBands.size(); ++band) {
      if (errors[band])
        json["errors"][name][std::string(kBands[band])] = std::round(*errors[band] * 1000) / 1000;
    }
  }
  return input::printJson(json, 2);
}

Baseline loadBaseline(const std::string& file) {
  const std::string name = input::oneLine(file);
  Json json = input::parseJson(importer::contentsOf(file), name);
  JsonBinder key(json, JsonBinder::Direction::Read, name);
  if (!json.is_object() || json["kind"] != "baseline" || json["format"] != kBaselineFormat ||
      json["errors"].empty())
    key.refuse(fmt::format("is no baseline of format {}; --write-baseline makes one", kBaselineFormat));
  std::map<std::string, std::map<std::string, double>> errors;
  key("errors", errors);
  Baseline baseline;
  for (const auto& [sweep, bands] : errors) {
    for (const auto& [band, error] : bands) {
      const auto* known = std::ranges::find(kBands, band);
      if (known == kBands.end()) key.refuse(fmt::format("'{}' is no band of sizes", input::excerpt(band)));
      baseline[sweep][known - kBands.begin()] = error;
    }
  }
  return baseline;
}

void judge(const Baseline& baseline, Validation& validation) {
  Baseline now = errorsByName(validation);
  for (const auto& [name, before] : baseline) {
    const auto found = now.extract(name);
    if (!found) validation.regressions.push_back(name + " is no longer scored");
    for (std::size_t band = 0; found && band < kBands.size(); ++band) {
      const std::optional<double> error = found.mapped()[band];
      if (!before[band] || (error && *error <= *before[band] + kTolerance)) continue;
      validation.regressions.push_back(
          fmt::format("{}, {}: from {:.1f}% to {}", name, kBands[band], 100 * *before[band],
                      error ? fmt::format("{:.1f}%", 100 * *error) : "no sizes"));
    }
  }
  for (const auto& [name, errors] : now) validation.not_in_baseline.push_back(name);
}

}  // namespace fabsim::calibration

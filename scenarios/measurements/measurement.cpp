#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "scenarios/format/json_text.hpp"
#include "scenarios/format/yaml.hpp"
#include "scenarios/measurements/measurement_members.hpp"

namespace fabsim {
namespace {

using input::JsonBinder;

constexpr int kFormat = 1;
constexpr std::size_t kMostBytes = std::size_t{256} << 20;

template <class File>
std::string write(File file, const std::string& kind, int levels) {
  Json json{{"format", kFormat}, {"kind", kind}};
  JsonBinder(json, JsonBinder::Direction::Write, kind).bind(file);
  return input::printJson(json, levels);
}

// `fabsim schedule` writes neither format nor kind, so a file is known by its list `content`.
template <class File>
File read(const std::string& text, const std::string& name, const std::string& kind, const char* content) {
  Json json = input::parseJson(text, name);
  JsonBinder binder(json, JsonBinder::Direction::Read, name);
  if (!json.is_object()) binder.refuse(fmt::format("is no {}: expected an object", kind));
  std::optional<int> format;
  std::string given;
  binder("format", format);
  binder("kind", given);
  if (format > kFormat)
    binder.refuse(fmt::format("has format {}, from a later release; this one reads {}", *format, kFormat));
  if (!given.empty() && given != kind)
    binder.refuse(fmt::format("is of kind {}, not {}", input::excerpt(given), kind));
  if (!json.contains(content)) binder.refuse(fmt::format("is no {}: it lacks `{}`", kind, content));
  File file;
  binder.bind(file);
  return file;
}

}  // namespace

std::string inventory::toJson(const Cluster& cluster) { return write(cluster, "inventory", 4); }

inventory::Cluster inventory::parseCluster(const std::string& json, const std::string& name) {
  return read<Cluster>(json, name, "inventory", "hosts");
}

std::string trace::toJson(const Trace& trace) { return write(trace, "trace", 2); }

trace::Trace trace::parseTrace(const std::string& json, const std::string& name) {
  return read<Trace>(json, name, "trace", "operations");
}

trace::Trace trace::loadTrace(const std::string& file) {
  const std::string text = input::readFile(file, "", kMostBytes), name = input::oneLine(file);
  if (text.size() > kMostBytes) throw InputError(fmt::format("{}: is over {} MiB", name, kMostBytes >> 20));
  return parseTrace(text, name);
}

std::string measured::toJson(const Measurement& measurement) { return write(measurement, "measurement", 4); }

measured::Measurement measured::parseMeasurement(const std::string& json, const std::string& name) {
  return read<Measurement>(json, name, "measurement", "measurements");
}

double measured::medianOf(std::vector<double> values) {
  std::ranges::sort(values);
  return (values.at((values.size() - 1) / 2) + values.at(values.size() / 2)) / 2;
}

measured::Timing measured::timingOf(std::vector<double> samples_us) {
  const auto to_nanosecond = [](double us) { return std::round(us * 1e3) / 1e3; };
  for (double& sample : samples_us) sample = to_nanosecond(sample);
  std::vector<double> sorted = samples_us;
  std::ranges::sort(sorted);
  const std::size_t n = sorted.size();
  Timing timing{to_nanosecond(medianOf(sorted)), sorted.front(), sorted.back(), std::nullopt,
                std::move(samples_us)};
  if (n < 2) return timing;
  const double mean = std::accumulate(sorted.begin(), sorted.end(), 0.0) / static_cast<double>(n);
  double squares = 0;
  for (const double sample : sorted) squares += (sample - mean) * (sample - mean);
  timing.deviation_us = to_nanosecond(std::sqrt(squares / static_cast<double>(n - 1)));
  return timing;
}

}  // namespace fabsim

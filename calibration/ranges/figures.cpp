#include "calibration/ranges/figures.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "scenarios/catalogue/catalogue.hpp"
#include "scenarios/format/text.hpp"
#include "scenarios/format/yaml.hpp"
#include "scenarios/measurements/measurement.hpp"

namespace fabsim::calibration {
namespace {

// In the order of ErrorSource. The assumed spreads are round figures, chosen with the public sweeps in view.
constexpr std::array<SourceInfo, kErrorSources> kSourceInfos{{
    {"node_1KiB", "A collective within a host or an NVLink domain, by its size", {0.2, 0.2}},
    {"node_4MiB", "", {0.15, 0.2}},
    {"node_64MiB", "", {0.06, 0.1}},
    {"node_1GiB", "", {0.03, 0.05}},
    {"network_1KiB", "One over the network", {0.25, 0.4}},
    {"network_4MiB", "", {0.15, 0.35}},
    {"network_64MiB", "", {0.1, 0.2}},
    {"network_1GiB", "", {0.06, 0.12}},
    {"ring", "What each kind of collective adds. PAT counts as a ring", {0.02, 0.03}},
    {"tree", "", {0.04, 0.06}},
    {"nvls", "", {0.04, 0.06}},
    {"sharp", "", {0.06, 0.1}},
    {"p2p", "", {0.08, 0.1}},
    {"pcie_cards", "GPUs of a host that have no NVLink between them", {0.2, 0.35}},
    {"one_process", "A process that drives several GPUs", {0.04, 0.1}},
    {"one_process_network",
     "What that adds between hosts, and ever less to calls of over half a millisecond",
     {0.05, 1}},
    {"other_gpu", "A GPU that borrows its timings; half of it for one that was only fitted", {0.08, 0.12}},
    {"scale", "Each doubling of the hosts beyond the most that were measured", {0.04, 0.1}},
    {"congestion", "The time in queues, pauses and rate control", {0.3, 0.4}},
    {"loss", "The time that recovery from loss takes", {0.5, 0.9}},
    {"sockets", "TCP between hosts", {0.5, 0.6}},
    {"unmeasured", "Each other thing that no measurement covers, such as Ultra Ethernet", {0.06, 0.15}},
    {"flows", "Plain writes, and the part of their time that is latency", {0.03, 0.15}},
    {"flow_latency", "", {0.3, 0.5}},
    {"profile",
     "The factor by which a profile narrows what it has measured",
     {0.75, 0.75},
     ErrorStudy::WithProfile},
    {"computing", "A generated step's computing: what a calibration removes", {0.1, 0.1}, ErrorStudy::Steps},
    {"known_computing",
     "What it leaves, which is all that a recorded step has",
     {0.05, 0.05},
     ErrorStudy::Steps},
    {"other_computing", "What a GPU without published steps adds", {0.12, 0.2}, ErrorStudy::Steps},
    {"effect", "A change: the share of its effect that is uncertain", {0.15, 0.15}, ErrorStudy::Changes},
    {"other_choice",
     "The share of a side's spread that is left where the other side runs otherwise",
     {0.6, 0.6},
     ErrorStudy::Changes},
}};

double numberIn(const input::Node& item) {
  constexpr double kMost = 1e4;
  char* end = nullptr;
  const double value = std::strtod(item.text.c_str(), &end);
  if (item.text.empty() || *end != '\0' || !(value >= 0 && value <= kMost))
    item.refuse("expected a number from 0 to 10000");
  return value;
}

}  // namespace

const SourceInfo& infoOf(ErrorSource source) { return kSourceInfos[static_cast<std::size_t>(source)]; }

RangeFigures readRanges(const std::string& text, const std::string& name) {
  const input::Node root = input::readYaml(text, name);
  if (!root.isMap()) root.refuse("expected a line for each source of error");
  for (const input::Node& line : root.children) {
    if (std::ranges::none_of(kSourceInfos, [&](const SourceInfo& info) { return line.name == info.name; }))
      line.refuse(fmt::format("no source of error is called {}", input::excerpt(line.name)));
  }
  RangeFigures figures;
  for (std::size_t i = 0; i < kErrorSources; ++i) {
    figures.all[i].spread = kSourceInfos[i].assumed;
    const input::Node* line = root.find(kSourceInfos[i].name);
    if (line == nullptr) continue;
    if (!line->isList() || line->children.size() != 3) line->refuse("expected [faster, slower, clusters]");
    const auto item = [&](int index) { return numberIn(*std::next(line->children.begin(), index)); };
    figures.all[i] = {{item(0), item(1)}, static_cast<int>(item(2))};
  }
  return figures;
}

RangeFigures loadRanges(const std::string& file) {
  std::error_code absent;
  return std::filesystem::is_regular_file(file, absent) ? readRanges(input::readFile(file), file)
                                                        : builtInRanges();
}

const RangeFigures& builtInRanges() {
  static const RangeFigures figures = readRanges(std::string(input::rangesCatalogueText()), "ranges.yaml");
  return figures;
}

std::string toYaml(const RangeFigures& figures) {
  std::string text =
      "# The errors behind each prediction's range, as `./dev refit` and `./dev training` write them. "
      "docs/models/ranges.md\n"
      "# explains them. A line has the logarithm of the factor by which one cluster in ten is faster, the "
      "same for slower,\n"
      "# and the number of clusters that the two were fitted to. With 0 they are assumed.\n";
  for (std::size_t i = 0; i < kErrorSources; ++i) {
    const auto& [spread, clusters] = figures.all[i];
    if (!kSourceInfos[i].help.empty()) text += fmt::format("\n# {}.\n", kSourceInfos[i].help);
    text += fmt::format("{}: [{:.3f}, {:.3f}, {}]\n", kSourceInfos[i].name, spread.faster, spread.slower,
                        clusters);
  }
  return text;
}

void RangeScore::add(const Range& range, double measured) {
  widths_.push_back(range[1] / range[0]);
  inside_ += measured >= range[0] && measured <= range[1] ? 1 : 0;
}

double RangeScore::inside() const { return static_cast<double>(inside_) / static_cast<double>(points()); }
double RangeScore::medianWidth() const { return measured::medianOf(widths_); }

std::string RangeScore::describe(std::string_view what) const {
  return fmt::format("{:.0f}% of {} {} lie inside their ranges, whose median high is {:.2f} times the low",
                     100 * inside(), points(), what, medianWidth());
}

}  // namespace fabsim::calibration

#pragma once

#include <array>
#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <vector>

// How far real clusters lie from a prediction. docs/models/ranges.md describes it.
namespace fabsim::calibration {

// The causes of error, which are taken to be independent. figures.cpp says what each covers.
enum class ErrorSource {
  NodeTiny,
  NodeSmall,
  NodeLarge,
  NodeHuge,
  NetworkTiny,
  NetworkSmall,
  NetworkLarge,
  NetworkHuge,
  Ring,
  Tree,
  Nvls,
  Sharp,
  Peers,
  PcieCards,
  OneProcess,
  OneProcessNetwork,
  OtherGpu,
  Scale,
  Congestion,
  Loss,
  Sockets,
  Unmeasured,
  Flows,
  FlowLatency,
  Profile,
  Computing,
  KnownComputing,
  OtherComputing,
  Effect,
  OtherChoice,
};
inline constexpr std::size_t kErrorSources = static_cast<std::size_t>(ErrorSource::OtherChoice) + 1;

// In the logarithm of the time: one cluster in ten is faster by more than the first, and one slower by more
// than the second.
struct Spread {
  double faster = 0, slower = 0;

  double mean() const { return (faster + slower) / 2; }
  bool operator==(const Spread&) const = default;
};

struct RangeFigure {
  Spread spread;     // of a time that is wholly exposed to the source
  int clusters = 0;  // that it was fitted to; none if it is assumed

  bool operator==(const RangeFigure&) const = default;
};

struct RangeFigures {
  std::array<RangeFigure, kErrorSources> all{};

  RangeFigure& operator[](ErrorSource source) { return all[static_cast<std::size_t>(source)]; }
  const RangeFigure& operator[](ErrorSource source) const { return all[static_cast<std::size_t>(source)]; }
  bool operator==(const RangeFigures&) const = default;
};

// Those of scenarios/catalogue/ranges.yaml.
const RangeFigures& builtInRanges();

// What one predicted time is exposed to.
struct Uncertainty {
  struct Exposure {
    ErrorSource source = ErrorSource::Unmeasured;
    double share = 1;
    bool profiled = false;  // a profile has measured this on the user's cluster
    std::string_view
        mechanism{};  // a literal that names it, if it is unvalidated and a change may switch it on
  };

  // A collective or a flow has one. A step has its computing, and one for each communicator.
  struct Part {
    std::string identity;  // equal for the parts of two predictions whose errors cancel
    std::vector<Exposure> exposures;
  };

  std::vector<Part> parts;
  Spread luck{};            // over seeds
  double shortcuts = 0;     // their estimated error
  double least_us = 0;      // that the wire allows
  bool covered = true;      // by measurements
  bool calibrated = false;  // a profile has narrowed it
};

// Of one side, with luck and shortcuts.
double spreadOf(const Uncertainty& uncertainty, double Spread::*side, const RangeFigures& figures);

// Low and high.
using Range = std::array<double, 2>;
Range rangeOf(double time_us, const Uncertainty& uncertainty, const RangeFigures& figures = builtInRanges());

// What the range of a change needs of each side: the mean spread of each part, by its identity, and that of
// each mechanism, by its name after a "+".
using PartSpreads = std::map<std::string, double>;
PartSpreads partSpreadsOf(const Uncertainty& uncertainty, const RangeFigures& figures = builtInRanges());

// Of the ratio of two predicted times, after over before, without their luck and shortcuts.
Uncertainty uncertaintyOfChange(const PartSpreads& before, const PartSpreads& after, double ratio);

// Its spread, which is the same both ways.
double spreadOfChange(const PartSpreads& before, const PartSpreads& after, double ratio,
                      const RangeFigures& figures = builtInRanges());

}  // namespace fabsim::calibration

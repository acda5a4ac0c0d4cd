#include "models/link/fec.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/math/distributions/binomial.hpp>
#include <cmath>
#include <vector>

namespace fabsim {
namespace {

struct Code {
  Fec mode;
  std::string_view name;
  int symbols, symbol_bits, corrects, data_bits;
  Time latency;  // unverified
};

constexpr Code kNone{Fec::None, "none", 1, 1, 0, 1, Time()};
// It corrects a burst, which of independent errors is in effect one bit.
constexpr Code kFirecode{Fec::Firecode, "firecode", 2112, 1, 1, 2048, nanoseconds(80)};
constexpr Code kRs528OneLane{Fec::ReedSolomon, "rs", 528, 10, 7, 5120, nanoseconds(250)};
constexpr Code kRs528{Fec::ReedSolomon, "rs", 528, 10, 7, 5120, nanoseconds(100)};
constexpr Code kRs544{Fec::ReedSolomon, "rs", 544, 10, 15, 5120, nanoseconds(100)};
constexpr Code kRs272{Fec::LowLatencyReedSolomon, "ll-rs", 272, 10, 7, 2560, nanoseconds(50)};
constexpr Code kRs271{Fec::LowLatencyReedSolomon, "ll-rs", 271, 10, 7, 2560, nanoseconds(50)};

// The first is what `auto` negotiates. 50G and 100G have NRZ lanes, unless ll-rs asks for PAM4.
std::vector<Code> codesAt(FabricType type, Rate speed) {
  const double gigabits = toGigabitsPerSecond(speed);
  if (gigabits > 800) return {kRs544};
  if (gigabits > 100) return {kRs544, kRs272};
  if (type == FabricType::InfiniBand) return {kRs271, kNone, kRs544};
  if (gigabits > 50) return {kRs528, kNone, kRs272};
  if (gigabits > 40) return {kRs528OneLane, kNone, kFirecode, kRs272};
  if (gigabits == 25) return {kRs528OneLane, kNone, kFirecode};
  return {kNone, kFirecode};
}

Code codeOf(const Scenario& scenario, Rate speed) {
  const std::vector<Code> codes = codesAt(scenario.fabric.type, speed);
  if (scenario.fabric.fec == Fec::Auto) return codes.front();
  std::vector<std::string_view> names;
  for (const Code& code : codes) {
    if (code.mode == scenario.fabric.fec) return code;
    names.push_back(code.name);
  }
  scenario.source.refuse("fabric.fec", fmt::format("a {:g}G link cannot use this mode; it has {}",
                                                   toGigabitsPerSecond(speed), fmt::join(names, ", ")));
}

}  // namespace

LinkCoding::LinkCoding(const Scenario& scenario, Rate speed) {
  const Code code = codeOf(scenario, speed);
  latency_ = code.latency;
  data_bits_ = code.data_bits;
  straddle_ = code.mode == Fec::None ? 0 : 1;
  const double symbol_error = -std::expm1(code.symbol_bits * std::log1p(-scenario.fabric.bit_error_rate));
  const boost::math::binomial errors(code.symbols, symbol_error);
  log_survival_ = std::log1p(-std::min(cdf(complement(errors, code.corrects)), 1 - 1e-12));
}

double LinkCoding::frameLoss(std::uint32_t frame_bytes) const {
  return -std::expm1(log_survival_ * (straddle_ + 8 * frame_bytes / data_bits_));
}

}  // namespace fabsim

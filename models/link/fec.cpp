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

Code codeOf(FabricType type, Rate speed, Fec mode) {
  const std::vector<Code> codes = codesAt(type, speed);
  const auto code =
      std::find_if(codes.begin(), codes.end(), [&](const Code& each) { return each.mode == mode; });
  return code == codes.end() ? codes.front() : *code;
}

}  // namespace

void checkFec(FabricType type, Rate speed, Fec mode, const SourceMap& source, const std::string& key) {
  if (mode == Fec::Auto || codeOf(type, speed, mode).mode == mode) return;
  std::vector<std::string_view> names;
  for (const Code& code : codesAt(type, speed)) names.push_back(code.name);
  source.refuse(key, fmt::format("a {:g}G link cannot use this mode; it has {}", toGigabitsPerSecond(speed),
                                 fmt::join(names, ", ")));
}

LinkCoding::LinkCoding(FabricType type, Rate speed, Fec mode, double bit_error_rate) {
  const Code code = codeOf(type, speed, mode);
  latency_ = code.latency;
  data_bits_ = code.data_bits;
  straddle_ = code.mode == Fec::None ? 0 : 1;
  if (bit_error_rate == 0) return;
  const double symbol_error = -std::expm1(code.symbol_bits * std::log1p(-bit_error_rate));
  const boost::math::binomial errors(code.symbols, symbol_error);
  log_survival_ = std::log1p(-std::min(cdf(complement(errors, code.corrects)), 1 - 1e-12));
}

double LinkCoding::frameLoss(std::uint32_t frame_bytes) const {
  return -std::expm1(log_survival_ * (straddle_ + 8 * frame_bytes / data_bits_));
}

}  // namespace fabsim

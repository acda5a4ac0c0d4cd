#include "models/nccl/release.hpp"

#include <algorithm>

#include "scenarios/format/text.hpp"

namespace fabsim::nccl {

int minorOf(std::string_view version) {
  constexpr int kBeyond = 1000;
  const input::Words parts = input::split(version, '.');
  const std::int64_t major = input::digitsValue(parts.at(0)).value_or(0);
  if (major != 2) return major < 2 ? 0 : kBeyond;
  return static_cast<int>(std::min<std::int64_t>(input::digitsValue(parts.at(1)).value_or(0), kBeyond));
}

Release::Release(int asked) : minor(std::clamp(asked, kOldestDefaults, kNewestRelease)) {}

}  // namespace fabsim::nccl

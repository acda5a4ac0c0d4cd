#include "scenarios/sections/credits.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace fabsim::input {
namespace {

constexpr Bytes kMostAdvertised(2048 * 64);
constexpr Bytes kLargestPacket(66 * 64);

}  // namespace

Credits readCredits(const Section& section, Findings& findings) {
  Credits credits;
  const Node& buffer = section.get("vl_buffer");
  credits.vl_buffer = buffer.as<Bytes>();
  if (credits.vl_buffer > kMostAdvertised) {
    findings.add({"inert", Severity::Warning, buffer.path,
                  fmt::format("{} above 128KiB does not lengthen the credit window, because credits cover at "
                              "most 2048 blocks of 64 bytes.",
                              buffer.path),
                  "Set it to 128KiB or less."});
  }

  credits.update = section.get("credit_update").as<Bytes>();
  const Bytes most = std::min(credits.vl_buffer, kMostAdvertised) - kLargestPacket;
  if (credits.update > most) {
    section.get("credit_update")
        .refuse(fmt::format("may be at most {} bytes with this vl_buffer, or a sender could wait for ever "
                            "for the credits of one packet",
                            most.count()));
  }
  credits.delay = section.get("credit_delay").as<Time>();

  for (int level = 0; level < kServiceLevels; ++level) credits.sl2vl[level] = level % kPriorities;
  const Node& lanes = section.getOr("sl2vl", listOf(credits.sl2vl));
  std::transform(lanes.children.begin(), lanes.children.end(), credits.sl2vl.begin(),
                 [](const Node& lane) { return lane.as<int>(); });
  return credits;
}

}  // namespace fabsim::input

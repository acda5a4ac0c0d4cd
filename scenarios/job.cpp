#include "scenarios/job.hpp"

namespace fabsim {

std::string_view nameOf(Collective collective) {
  constexpr std::array<std::string_view, 5> kNames{"all_reduce", "all_gather", "reduce_scatter", "broadcast",
                                                   "reduce"};
  return kNames.at(static_cast<std::size_t>(collective));
}

}  // namespace fabsim

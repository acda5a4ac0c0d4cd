#include "scenarios/job.hpp"

namespace fabsim {

std::string_view nameOf(Collective collective) {
  constexpr std::array<std::string_view, 9> kNames{"all_reduce", "all_gather", "reduce_scatter",
                                                   "broadcast",  "reduce",     "alltoall",
                                                   "sendrecv",   "gather",     "scatter"};
  return kNames.at(static_cast<std::size_t>(collective));
}

std::string_view nameOf(DataType type) {
  constexpr std::array<std::string_view, 12> kNames{"int8",   "uint8",    "int32",  "uint32",
                                                    "int64",  "uint64",   "half",   "float",
                                                    "double", "bfloat16", "f8e4m3", "f8e5m2"};
  return kNames.at(static_cast<std::size_t>(type));
}

}  // namespace fabsim

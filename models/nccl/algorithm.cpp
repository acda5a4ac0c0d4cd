#include "models/nccl/algorithm.hpp"

namespace fabsim::nccl {

std::string_view nameOf(Algorithm algorithm) {
  constexpr std::array<std::string_view, 8> kNames{"tree", "ring",     "collnetdirect", "collnetchain",
                                                   "nvls", "nvlstree", "pat",           "p2p"};
  return kNames[static_cast<std::size_t>(algorithm)];
}

std::string_view nameOf(Protocol protocol) {
  constexpr ByProtocol<std::string_view> kNames{{"ll", "ll128", "simple"}};
  return kNames[protocol];
}

}  // namespace fabsim::nccl

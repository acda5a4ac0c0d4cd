#include "models/nccl/algorithm.hpp"

namespace fabsim::nccl {

std::string_view nameOf(Algorithm algorithm) { return algorithm == Algorithm::Tree ? "tree" : "ring"; }

std::string_view nameOf(Protocol protocol) {
  constexpr ByProtocol<std::string_view> kNames{{"ll", "ll128", "simple"}};
  return kNames[protocol];
}

}  // namespace fabsim::nccl

#include "models/nccl/tuning.hpp"

namespace fabsim::nccl {

Latencies Tuning::latenciesOf(Algorithm algorithm, Protocol protocol) const {
  const auto history = [&](std::initializer_list<Since<Latencies>> changes) { return release.of(changes); };
  switch (algorithm) {
    case Algorithm::Tree:
      if (protocol == Protocol::LL) return {6.8, 0.6, 1, 5};
      if (protocol == Protocol::LL128) return {14, 1.25, 1.9, 8.5};
      return history({{18, {0, 4, 6, 14}}, {19, {0, 28, 28, 28}}, {23, {8.4, 4, 4, 14}}});
    case Algorithm::Ring:
      if (protocol == Protocol::LL) return {6.6, 0.6, 1, 2.7};
      if (protocol == Protocol::LL128) return {14, 1.9, 2.5, 4};
      return {8.4, 3.4, 5.7, 14};
    case Algorithm::CollNetDirect:
      return history({{18, {0, 8, 8, 10.7}}, {19, {0, 3.7, 3.7, 31}}});
    case Algorithm::CollNetChain:
      return history({{18, {0, 4.75, 8, 14}}, {19, {0, 2.8, 2.8, 30}}});
    case Algorithm::Nvls:
      return history({{18, {23, 0, 0, 18}}, {19, {0, 23, 0, 18}}, {21, {0, 25, 0, 18}}});
    case Algorithm::NvlsTree:
      return history(
          {{18, {23, 0, 0, 19}}, {19, {0, 23, 0, 14}}, {21, {0, 25, 0, 14}}, {28, {0, 25, 0, 20.9}}});
    case Algorithm::Pat:
    case Algorithm::Peers:
      break;
  }
  return {8, 4, 4, 14};
}

}  // namespace fabsim::nccl

#pragma once

#include "models/nccl/algorithm.hpp"
#include "models/nccl/release.hpp"

namespace fabsim::nccl {

// In microseconds: once, and for each hop of a kind.
struct Latencies {
  double base = 0, nvlink = 0, pcie = 0, network = 0;
};

// The constants of NCCL's tuner, from graph/tuning.cc of each release. Those that follow the GPU are in
// generation.cpp.
struct Tuning {
  Release release;

  Latencies latenciesOf(Algorithm algorithm, Protocol protocol) const;

  // Of a route's bandwidth.
  double ring_ll_share = release.of<double>({{18, 1.0 / 4}, {21, 0.5}});
  double ring_ll_copy_share =
      release.of<double>({{18, 1.0 / 3}, {21, 0.5}});  // on one host, without a full reduction
  double lone_gpu_ll128_share = release.of<double>({{18, 0.7}, {23, 0.92}});
  double pat_share = release.of<double>({{23, 0.85}, {24, 0.75}});
  double nvls_blocks_share = release.of<double>({{19, 5.0 / 6}, {23, 1}});

  enum class NvlsModel { Planned, LeastLink, Efficiency };
  NvlsModel nvls_model = release.of<NvlsModel>(
      {{18, NvlsModel::Planned}, {19, NvlsModel::LeastLink}, {28, NvlsModel::Efficiency}});
  bool nvls_blocks_count_own = release.of<bool>({{19, false}, {27, true}});
  bool corrects_blackwell_nvls = release.of<bool>({{18, false}, {29, true}});

  int hosts_saved_in_ring = release.of<int>({{18, 0}, {23, 1}});  // in allreduce's steps between hosts
  bool lone_gpu_exposes_latency = release.of<bool>({{18, false}, {23, true}});
  double direct_latency_a_peer = release.of<double>({{18, 0.5}, {19, 0.4}});
  bool ll128_between_new_gpus = release.of<bool>({{18, false}, {30, true}});
};

}  // namespace fabsim::nccl

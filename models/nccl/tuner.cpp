#include "models/nccl/tuner.hpp"

#include <algorithm>
#include <bit>

#include "models/nccl/generation.hpp"

// The constants are NCCL 2.28.9's, from graph/tuning.cc. Times are in microseconds, bandwidths in GB/s.
namespace fabsim::nccl {
namespace {

struct Latencies {
  ByProtocol<double> base, nvlink, pcie, network;
};

constexpr Latencies kTreeLatencies{{{6.8, 14, 8.4}}, {{0.6, 1.25, 4}}, {{1, 1.9, 4}}, {{5, 8.5, 14}}};
constexpr Latencies kRingLatencies{{{6.6, 14, 8.4}}, {{0.6, 1.9, 3.4}}, {{1, 2.5, 5.7}}, {{2.7, 4, 14}}};

// The cap on LL between hosts follows the CPU: for two hosts, and for more.
constexpr std::array kIntelLlCap = {39.0, 20.4};
constexpr std::array kAmdLlCap = {22.5, 19.0};

// The tenths of its bandwidth that a tree reaches at 64 bytes, 128 bytes and so on to 256 MiB.
constexpr Bytes kSmallestCorrected(64);
constexpr ByProtocol<std::array<int, 23>> kTreeTenths{{{
    {10, 10, 10, 10, 9, 8, 7, 7, 7, 7, 6, 5, 4, 4, 5, 6, 7, 8, 9, 10, 10, 10, 10},
    {10, 10, 10, 10, 10, 9, 8, 8, 8, 7, 6, 6, 6, 6, 6, 6, 8, 9, 9, 9, 9, 10, 10},
    {9, 9, 9, 9, 9, 9, 9, 8, 7, 6, 6, 5, 5, 5, 5, 6, 7, 8, 7, 7, 8, 9, 9},
}}};

int floorLog2(std::int64_t n) { return 63 - std::countl_zero(static_cast<std::uint64_t>(n)); }

double treeCorrection(Protocol protocol, Bytes size) {
  const auto& tenths = kTreeTenths[protocol];
  const int index = floorLog2(size / kSmallestCorrected);
  return index >= 0 && index < std::ssize(tenths) ? tenths[index] / 10.0 : 1;
}

double overAllRoutes(const Agreement& job, const CapByHosts& cap) {
  return job.routes * cap[std::min(job.hosts, 3) - 1];
}

double llCap(const Agreement& job) {
  if (job.hosts == 1) return generationOf(job.compute_capability).ll_cap_alone;
  return (job.cpu == CpuVendor::Intel ? kIntelLlCap : kAmdLlCap)[job.hosts == 2 ? 0 : 1];
}

double plannedBandwidth(const Agreement& job, const Rules& rules) {
  return job.routes * (job.hosts <= 2 ? rules.intra : rules.inter) / 1000.0;
}

bool isChain(Collective collective) {
  return collective == Collective::Broadcast || collective == Collective::Reduce;
}

int ringSteps(Collective collective, int members) {
  if (isChain(collective)) return members;
  return (collective == Collective::AllReduce ? 2 : 1) * (members - 1);
}

double ringBandwidth(const Agreement& job, Collective collective, Protocol protocol) {
  double bus = plannedBandwidth(job, job.ring);
  if (protocol == Protocol::LL) bus = std::min(bus / 2, llCap(job));
  if (protocol == Protocol::LL128) {
    bus = std::min(0.92 * bus, overAllRoutes(job, generationOf(job.compute_capability).ring_ll128_cap));
  }
  return bus * job.ranks() / ringSteps(collective, job.ranks());
}

double treeBandwidth(const Agreement& job, Protocol protocol) {
  const Generation& generation = generationOf(job.compute_capability);
  double bus = std::min(0.92 * plannedBandwidth(job, job.tree), overAllRoutes(job, generation.tree_cap));
  if (protocol == Protocol::LL) bus = std::min(bus / 3.8, llCap(job));
  if (protocol == Protocol::LL128) {
    bus =
        std::min(bus * (job.hosts == 1 ? 7.0 / 9 : 15.0 / 16), overAllRoutes(job, generation.tree_ll128_cap));
  }
  if (job.tree.pattern == Pattern::PlainTree) bus *= 0.85;
  return bus / 2;
}

double insideHost(const Rules& rules, const Latencies& latencies, Protocol protocol) {
  return (rules.between_gpus == Distance::NvLink ? latencies.nvlink : latencies.pcie)[protocol];
}

double chainLatency(const Agreement& job, Protocol protocol) {
  const bool as_tree = !job.ring.same_order && protocol == Protocol::Simple;
  const Latencies& latencies = as_tree ? kTreeLatencies : kRingLatencies;
  const double hop = job.hosts > 1 ? latencies.network[protocol] : insideHost(job.ring, latencies, protocol);
  return kRingLatencies.base[protocol] + (job.ring.same_order ? 1 : job.ranks()) * hop;
}

double ringLatency(const Agreement& job, Collective collective, Protocol protocol) {
  if (isChain(collective)) return chainLatency(job, protocol);
  const double post = (job.cpu == CpuVendor::Amd ? 2 : 1) * (protocol == Protocol::Simple ? 3 : 1);
  const double inside = std::max(insideHost(job.ring, kRingLatencies, protocol), job.hosts > 1 ? post : 0);
  const double between = (job.gpus == 1 ? kTreeLatencies : kRingLatencies).network[protocol];
  const int steps_between = ringSteps(collective, job.hosts);
  const int steps_inside = ringSteps(collective, job.ranks()) - steps_between;
  return kRingLatencies.base[protocol] + steps_inside * inside + steps_between * between;
}

double treeLatency(const Agreement& job, Protocol protocol) {
  return kTreeLatencies.base[protocol] +
         2 * ((job.gpus - 1) * insideHost(job.tree, kTreeLatencies, protocol) +
              floorLog2(job.hosts) * kTreeLatencies.network[protocol]);
}

// LL128 relies on 128-byte stores arriving whole.
bool trustsLl128(const Agreement& job, const Rules& rules) {
  const Distance limit = job.compute_capability >= 90 ? Distance::Relayed : Distance::Switches;
  return rules.reach <= limit && !job.mixed_gpus && job.compute_capability >= 70;
}

}  // namespace

Tuner::Tuner(const Agreement& agreement, Collective collective, int channels,
             const std::set<Algorithm>& algorithms, const std::optional<std::set<Protocol>>& protocols)
    : plateau_from_(Bytes(64) * channels * agreement.ranks()) {
  if (agreement.ranks() == 1) return;
  if (agreement.hosts > 1 && collective == Collective::AllReduce) {
    plateau_ = generationOf(agreement.compute_capability).ring_plateau;
  }
  for (const Algorithm algorithm : algorithms) {
    const bool tree = algorithm == Algorithm::Tree;
    for (const Protocol protocol : kProtocols) {
      const bool by_default =
          protocol != Protocol::LL128 || trustsLl128(agreement, tree ? agreement.tree : agreement.ring);
      if (protocols ? !protocols->contains(protocol) : !by_default) continue;
      candidates_.push_back(
          {algorithm, protocol,
           tree ? treeLatency(agreement, protocol) : ringLatency(agreement, collective, protocol),
           tree ? treeBandwidth(agreement, protocol) : ringBandwidth(agreement, collective, protocol)});
    }
  }
}

double Tuner::estimate(const Candidate& candidate, Bytes size) const {
  double latency = candidate.latency_us;
  double bandwidth = candidate.gigabytes_per_second;
  if (candidate.algorithm == Algorithm::Tree) {
    bandwidth *= treeCorrection(candidate.protocol, size);
  } else if (candidate.protocol == Protocol::Simple && size >= plateau_from_) {
    latency *= plateau_;
  }
  return latency + static_cast<double>(size.count()) / (1000 * bandwidth);
}

Choice Tuner::choose(Bytes size) const {
  std::optional<Choice> best;
  for (const Candidate& candidate : candidates_) {
    const double time = estimate(candidate, size);
    if (!best || time < best->estimate_us) best = {candidate.algorithm, candidate.protocol, time};
  }
  return best.value_or(Choice{});  // one rank has nothing to choose
}

}  // namespace fabsim::nccl

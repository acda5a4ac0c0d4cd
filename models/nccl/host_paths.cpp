#include "models/nccl/host_paths.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#include "models/nccl/generation.hpp"

namespace fabsim::nccl {
namespace {

// Intel's root complex cuts a GPU's writes into 64-byte packets.
constexpr double kIntelOverhead = 1.2;

// Before Ampere, what a GPU receives over PCIe also takes this much in the other direction.
constexpr double kVoltaReverseShare = 0.125;

// 12 GB/s for sixteen lanes of generation 3, doubling with each generation.
Bandwidth planningBandwidth(Pcie pcie) { return pcie.lanes * (375 << pcie.generation) / 4; }

// The indices of the widest paths and, among those, of the nearest.
std::vector<int> bestOf(const std::vector<Path>& paths) {
  const auto rank = [](const Path& path) { return std::pair(-path.bandwidth, path.distance); };
  std::vector<int> best;
  for (int i = 0; i < std::ssize(paths); ++i) {
    if (!best.empty() && rank(paths[i]) < rank(paths[best.front()])) best.clear();
    if (best.empty() || rank(paths[i]) == rank(paths[best.front()])) best.push_back(i);
  }
  return best;
}

// The low bits of `value` that count up to `power_of_two`, in reverse order.
int reverseBits(int value, int power_of_two) {
  int reversed = 0;
  for (; power_of_two > 1; power_of_two /= 2, value /= 2) reversed = 2 * reversed + value % 2;
  return reversed;
}

}  // namespace

HostShape shapeOf(const Host& host, int gpus_used, bool gpudirect) {
  HostShape shape{host.gpu.compute_capability, host.gpu.nvlinks, host.gpus, gpus_used,
                  host.gpus_per_pcie_switch,   host.cpu,         gpudirect, {}};
  for (const Nic& nic : host.nics) {
    shape.nics.push_back(
        {static_cast<Bandwidth>(nic.speed.count() / 8'000'000), planningBandwidth(nic.pcie)});
  }
  return shape;
}

HostPaths::HostPaths(HostShape shape)
    : shape_(std::move(shape)), between_(gpus()), to_nic_(gpus()), from_nic_(nics()) {
  addAllLinks();
  for (int gpu = 0; gpu < gpus(); ++gpu) {
    for (int peer = 0; peer < gpus(); ++peer) {
      between_[gpu].push_back(gpu == peer
                                  ? pathOver({}, Distance::Local)
                                  : pathOver({nvlinks_[gpu].up, nvlinks_[peer].down}, Distance::NvLink));
    }
    for (int nic = 0; nic < nics(); ++nic) {
      to_nic_[gpu].push_back(pciePath(gpu, nic, true));
      from_nic_[nic].push_back(pciePath(gpu, nic, false));
    }
  }
  for (int nic = 0; nic < nics(); ++nic) relayThroughOwner(nic);
}

Bandwidth HostPaths::gpuBandwidth() const {
  return std::max(capacities_[nvlinks_.front().up], capacities_[gpu_slots_.front().up]);
}

HostPaths::Duplex HostPaths::addLinks(Bandwidth capacity) {
  const int first = static_cast<int>(capacities_.size());
  capacities_.insert(capacities_.end(), 2, capacity);
  return {first, first + 1};
}

void HostPaths::addAllLinks() {
  const Generation& generation = generationOf(shape_.compute_capability);
  const Bandwidth gpu_slot = planningBandwidth({generation.pcie_generation, 16});
  for (int gpu = 0; gpu < gpus(); ++gpu) {
    nvlinks_.push_back(addLinks(shape_.nvlinks * generation.nvlink));
    gpu_slots_.push_back(addLinks(gpu_slot));
  }
  for (const NicShape& nic : shape_.nics) {
    nic_slots_.push_back(addLinks(nic.slot));
    ports_.push_back(addLinks(nic.port));
  }
  for (int gpu = 0; gpu < shape_.gpus; gpu += shape_.gpus_per_switch)
    switch_uplinks_.push_back(addLinks(gpu_slot));
  between_sockets_ = addLinks(shape_.cpu == CpuVendor::Amd ? kAmdSocketLink : generation.intel_socket_link);
}

int HostPaths::switchOfNic(int nic) const { return nic * shape_.gpus / nics() / shape_.gpus_per_switch; }

Path HostPaths::pathOver(const std::vector<int>& links, Distance distance) const {
  Path path{{}, static_cast<int>(links.size()), std::numeric_limits<Bandwidth>::max(), distance};
  for (const int link : links) {
    path.loads.push_back({link});
    path.bandwidth = std::min(path.bandwidth, capacities_[link]);
  }
  return path;
}

Path HostPaths::pciePath(int gpu, int nic, bool outwards) const {
  const auto socketOf = [&](int pcie_switch) { return 2 * pcie_switch / std::ssize(switch_uplinks_); };
  const int gpu_switch = gpu / shape_.gpus_per_switch;
  const int nic_switch = switchOfNic(nic);
  const int first = outwards ? gpu_switch : nic_switch;
  const int last = outwards ? nic_switch : gpu_switch;

  std::vector<int> links = outwards ? std::vector{gpu_slots_[gpu].up, nic_slots_[nic].down, ports_[nic].down}
                                    : std::vector{gpu_slots_[gpu].down, nic_slots_[nic].up, ports_[nic].up};
  Distance distance = Distance::OneSwitch;
  if (first != last || !shape_.gpudirect) {
    distance = Distance::Cpu;
    links.insert(links.end(), {switch_uplinks_[first].up, switch_uplinks_[last].down});
  }
  if (socketOf(first) != socketOf(last)) {
    distance = Distance::Sockets;
    links.push_back(first < last ? between_sockets_.up : between_sockets_.down);
  }

  Path path = pathOver(links, distance);
  path.proxy_gpu = gpu;
  if (outwards && distance == Distance::Cpu && shape_.cpu == CpuVendor::Intel) {
    for (Load& load : path.loads) load.share = load.link == ports_[nic].down ? 1 : kIntelOverhead;
  }
  if (!outwards && shape_.compute_capability < 80)
    path.loads.push_back({gpu_slots_[gpu].up, kVoltaReverseShare});
  return path;
}

// PXN: a GPU that is far from a NIC sends over NVLink to the NIC's owner. Nothing is received that way.
void HostPaths::relayThroughOwner(int nic) {
  const std::optional<int> owner = ownerOf(nic);
  if (!owner || toNic(*owner, nic).distance > Distance::Switches) return;
  for (int gpu = 0; gpu < gpus(); ++gpu) {
    if (toNic(gpu, nic).distance <= Distance::Switches) continue;
    const Path& to_owner = between(gpu, *owner);
    Path relayed = toNic(*owner, nic);
    relayed.loads.insert(relayed.loads.end(), to_owner.loads.begin(), to_owner.loads.end());
    relayed.hops += to_owner.hops;
    relayed.bandwidth = std::min(relayed.bandwidth, to_owner.bandwidth);
    relayed.distance = Distance::Relayed;
    to_nic_[gpu][nic] = relayed;
  }
}

std::vector<int> HostPaths::ownNics(int gpu) const {
  const std::vector<int> near = bestOf(to_nic_[gpu]);
  const auto count = static_cast<int>(near.size());
  const auto share = divideRoundingUp(count, std::ssize(bestOf(from_nic_[near.front()])));
  const int first = std::has_single_bit(near.size()) ? reverseBits(gpu, count) : gpu;
  std::vector<int> own(share);
  for (int i = 0; i < share; ++i) own[i] = near[(first + i) % count];
  return own;
}

// Of the GPUs nearest to the NIC, the one that prefers it most.
std::optional<int> HostPaths::ownerOf(int nic) const {
  std::optional<int> owner;
  std::ptrdiff_t best_place = nics();
  for (const int gpu : bestOf(from_nic_[nic])) {
    const std::vector<int> own = ownNics(gpu);
    const auto found = std::find(own.begin(), own.end(), nic);
    if (found != own.end() && found - own.begin() < best_place) {
      best_place = found - own.begin();
      owner = gpu;
    }
  }
  return owner;
}

std::vector<int> HostPaths::entryGpus(int nic) const {
  std::vector<int> near = bestOf(from_nic_[nic]);
  const std::optional<int> owner = ownerOf(nic);
  std::stable_partition(near.begin(), near.end(), [&](int gpu) { return gpu == owner; });
  return near;
}

}  // namespace fabsim::nccl

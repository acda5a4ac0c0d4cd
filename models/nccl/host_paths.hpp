#pragma once

#include <boost/container/static_vector.hpp>
#include <compare>
#include <vector>

#include "scenarios/scenario.hpp"

// A host as NCCL sees it when it plans channels: links with nominal bandwidths, and paths over them.
namespace fabsim::nccl {

inline constexpr int kMaxGpus = 16;

// A planning figure in MB/s. No link is simulated at it.
using Bandwidth = int;

// NCCL's path types, nearest first, with its numbers: the search widens its reach one number at a time.
enum class Distance { Local = 0, NvLink = 1, OneSwitch = 4, Switches = 5, Relayed = 7, Cpu = 8, Sockets = 9 };

struct NicShape {
  Bandwidth port = 0;
  Bandwidth slot = 0;

  auto operator<=>(const NicShape&) const = default;  // NOLINT(modernize-use-nullptr): clang 14 errs
};

// Everything about a host that decides its channels.
struct HostShape {
  int compute_capability = 0;
  int nvlinks = 0;
  int gpus = 0;
  int gpus_used = 0;
  int gpus_per_switch = 1;
  CpuVendor cpu = CpuVendor::Intel;
  bool gpudirect = true;
  std::vector<NicShape> nics;

  auto operator<=>(const HostShape&) const = default;  // NOLINT(modernize-use-nullptr): clang 14 errs
};

HostShape shapeOf(const Host& host, int gpus_used, bool gpudirect);

// What a path takes from one link: `share` of the bandwidth it carries.
struct Load {
  int link = 0;
  double share = 1;
};

struct Path {
  boost::container::static_vector<Load, 8> loads;
  int hops = 0;
  Bandwidth bandwidth = 0;
  Distance distance = Distance::Local;
  int proxy_gpu = 0;  // of a path to a NIC
};

// GPUs on one NVSwitch; GPUs and NICs on PCIe switches; those split evenly over two sockets.
class HostPaths {
 public:
  explicit HostPaths(HostShape shape);

  const HostShape& shape() const { return shape_; }
  int gpus() const { return shape_.gpus_used; }
  int nics() const { return static_cast<int>(shape_.nics.size()); }
  const std::vector<Bandwidth>& capacities() const { return capacities_; }
  Bandwidth gpuBandwidth() const;  // through NVLink or PCIe, whichever gives more

  const Path& between(int from, int to) const { return between_[from][to]; }
  const Path& toNic(int gpu, int nic) const { return to_nic_[gpu][nic]; }
  const Path& fromNic(int nic, int gpu) const { return from_nic_[nic][gpu]; }

  // The NICs that a GPU prefers. GPUs that share NICs prefer different ones.
  std::vector<int> ownNics(int gpu) const;

  // The GPUs nearest to a NIC, its owner first.
  std::vector<int> entryGpus(int nic) const;

 private:
  // One link in each direction.
  struct Duplex {
    int up = 0, down = 0;
  };

  Duplex addLinks(Bandwidth capacity);
  void addAllLinks();
  int switchOfNic(int nic) const;
  Path pathOver(const std::vector<int>& links, Distance distance) const;
  Path pciePath(int gpu, int nic, bool outwards) const;
  void relayThroughOwner(int nic);
  std::optional<int> ownerOf(int nic) const;

  HostShape shape_;
  std::vector<Bandwidth> capacities_;
  std::vector<Duplex> nvlinks_, gpu_slots_, nic_slots_, ports_, switch_uplinks_;
  Duplex between_sockets_;
  std::vector<std::vector<Path>> between_, to_nic_, from_nic_;
};

}  // namespace fabsim::nccl

#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "scenarios/finding.hpp"
#include "scenarios/input_error.hpp"
#include "sim/units.hpp"

// A scenario as the models read it: defaults filled in, overrides applied, host sets expanded.
namespace fabsim {

inline constexpr int kPriorities = 8;
using PrioritySet = std::bitset<kPriorities>;

// Under trust `dscp` with the default map: DSCP = traffic class / 4, priority = DSCP / 8.
constexpr int dscpOf(int traffic_class) { return traffic_class >> 2; }
constexpr int priorityOf(int traffic_class) { return dscpOf(traffic_class) >> 3; }

// The payload of a full packet: the largest of 256 to 4096 that leaves 96 bytes for headers.
int roceMtu(int interface_mtu);

// What one of NCCL's protocols costs a thread block.
struct ProtocolTiming {
  Time step;  // the block's own work for each step, whatever its size
  Time hop;   // from a store until another GPU of the host sees it
  Rate copy;  // payload that one channel copies or reduces

  bool operator==(const ProtocolTiming&) const = default;
};

struct Gpu {
  std::string model;
  int compute_capability = 0;  // 80 for sm80
  int nvlinks = 0;
  Rate nvlink_rate;  // payload, each link and direction
  Time launch;       // from the end of one kernel to the first step of the next
  ProtocolTiming ll, ll128, simple;

  bool operator==(const Gpu&) const = default;
};

// NCCL's CPU thread that drives a GPU's network connections.
struct Proxy {
  Time handoff;    // for a flag to pass between GPU and thread, either way
  Time post;       // the thread's work for each send, receive or completion
  Time flush;      // the read that follows a Simple receive before Hopper
  Rate flag_scan;  // checking LL flags before a send

  bool operator==(const Proxy&) const = default;
};

struct Pcie {
  int generation = 0;
  int lanes = 0;

  bool operator==(const Pcie&) const = default;
};

// Present once software has written `buffer_size` or `prio2buffer`; until then firmware owns the buffers.
struct NicBuffers {
  std::array<int, kPriorities> prio2buffer{};
  std::array<Bytes, kPriorities> sizes{};

  bool operator==(const NicBuffers&) const = default;
};

// How a port shares its link among priorities, or virtual lanes.
struct Scheduling {
  PrioritySet strict;                      // served first, the highest first
  std::array<int, kPriorities> weights{};  // the others' shares, in bytes

  bool operator==(const Scheduling&) const = default;
};

// With mlx5's names and, where they have no type here, its units.
struct Dcqcn {
  Time min_time_between_cnps;
  int cnp_dscp = 0;
  Time rate_reduce_monitor_period;
  Time dce_tcp_rtt;
  int dce_tcp_g = 0;            // of alpha, so many 1024ths remain each period
  int initial_alpha_value = 0;  // in 1024ths
  Time rpg_time_reset;
  int rpg_byte_reset = 0;  // in units of 64 bytes
  int rpg_threshold = 0;
  Rate rpg_ai_rate, rpg_hai_rate, rpg_min_rate;
  int rpg_gd = 0;
  int rpg_min_dec_fac = 0;  // percent
  bool clamp_tgt_rate = false;

  bool operator==(const Dcqcn&) const = default;
};

enum class Recovery { GoBackN, SelectiveRepeat };

struct Nic {
  std::string name;
  std::string key;  // the map that last set its buffers, for errors: "hosts.nic", "hosts.overrides.1.nic"
  Rate speed;
  Pcie pcie;
  int mtu = 0;  // of the interface
  PrioritySet pfc;
  std::optional<NicBuffers> buffers;
  int cable_len = 0;  // metres, as told to the driver
  Bytes port_buffer;
  Bytes cell;
  Time latency;  // each way between wire and memory
  Scheduling scheduling;
  std::optional<Dcqcn> dcqcn;
  Recovery recovery = Recovery::GoBackN;
  bool accepts_reordering = false;
  Time min_timeout;                      // firmware's floor under a queue pair's timeout
  std::optional<Time> adaptive_timeout;  // a shorter first timeout, doubled until it reaches the queue pair's

  bool operator==(const Nic&) const = default;
};

enum class CpuVendor { Intel, Amd };

struct Host {
  std::string name;
  Gpu gpu;
  int gpus = 0;
  int gpus_per_pcie_switch = 1;
  CpuVendor cpu = CpuVendor::Intel;
  Proxy proxy;
  std::vector<Nic> nics;

  bool operator==(const Host&) const = default;
};

enum class Wiring { Rail, Block };

struct ClosTopology {
  int pods = 1;
  int leaves = 1;        // a pod
  int spines = 0;        // a pod
  int cores = 0;         // in all
  int uplinks = 1;       // parallel links between a leaf and a spine
  int core_uplinks = 1;  // parallel links between a spine and a core
  Wiring wiring = Wiring::Rail;
  std::optional<int> hosts_per_leaf;  // absent: spread evenly

  bool operator==(const ClosTopology&) const = default;
};

// Two hosts, NIC i to NIC i.
struct DirectTopology {
  bool operator==(const DirectTopology&) const = default;
};

struct NicRef {
  int host = 0;
  int nic = 0;

  bool operator==(const NicRef&) const = default;
};

struct SwitchRef {
  int index = 0;  // into CabledTopology::switches

  bool operator==(const SwitchRef&) const = default;
};

struct Cable {
  std::variant<NicRef, SwitchRef> a, b;
  Rate speed;  // a NIC that is slower still wins
  Length length;
  std::string key;  // "fabric.topology.links.3"

  bool operator==(const Cable&) const = default;
};

struct CabledTopology {
  std::vector<std::string> switches;
  std::vector<Cable> cables;  // parallel links are listed one by one

  bool operator==(const CabledTopology&) const = default;
};

struct DynamicThreshold {
  double alpha = 0;
  Bytes xon_offset;  // resume this far below the threshold

  bool operator==(const DynamicThreshold&) const = default;
};

struct FixedThreshold {
  Bytes xoff, xon;

  bool operator==(const FixedThreshold&) const = default;
};

struct SwitchPfc {
  PrioritySet priorities;
  std::variant<DynamicThreshold, FixedThreshold> threshold;
  Bytes headroom;                      // each port and lossless priority
  std::optional<Bytes> headroom_pool;  // absent: the sum of the headrooms, at most half the buffer

  bool operator==(const SwitchPfc&) const = default;
};

struct Ecn {
  Bytes kmin, kmax;
  double pmax = 0;

  bool operator==(const Ecn&) const = default;
};

inline constexpr int kServiceLevels = 16;

// InfiniBand's flow control, alike in switches and NICs.
struct Credits {
  Bytes vl_buffer;
  Bytes update;  // freed space is advertised once there is this much; zero: packet by packet
  Time delay;    // for a port to act on an update
  std::array<int, kServiceLevels> sl2vl{};

  bool operator==(const Credits&) const = default;
};

struct Switch {
  Bytes buffer;
  Bytes cell;
  Time latency;
  double lossy_alpha = 0;  // a lossy egress queue may hold this multiple of the free shared buffer
  SwitchPfc pfc;
  std::optional<Ecn> ecn;
  Scheduling scheduling;
  Credits credits;

  bool operator==(const Switch&) const = default;
};

enum class FabricType { Roce, InfiniBand, Tcp };

// The payload of a full packet. InfiniBand's MTU is that payload itself.
int packetPayload(FabricType type, int interface_mtu);

enum class Fec { Auto, None, Firecode, ReedSolomon, LowLatencyReedSolomon };
enum class Routing { Ecmp, Static, Adaptive, Spray };

struct Fabric {
  FabricType type = FabricType::Roce;
  Rate speed;
  std::variant<ClosTopology, DirectTopology, CabledTopology> topology;
  Length host_cable, uplink_cable;
  std::optional<Time> pause_response;  // absent: half of allowedPauseResponse() at each link's speed
  int pause_quanta = 0;
  Fec fec = Fec::Auto;
  double bit_error_rate = 0;  // before FEC
  Routing routing = Routing::Ecmp;
  Switch switches;

  bool operator==(const Fabric&) const = default;
};

// The longest that IEEE 802.3 lets a port take to obey a pause frame.
Time allowedPauseResponse(Rate speed);

// How long a port of this speed takes in this fabric.
Time pauseResponse(const Fabric& fabric, Rate speed);

enum class Collective { AllReduce, AllGather, ReduceScatter, Broadcast, Reduce };

// nccl-tests' name: "all_reduce".
std::string_view nameOf(Collective collective);

struct CollectiveJob {
  Collective collective = Collective::AllReduce;
  std::vector<int> hosts;  // in rank order
  int gpus = 0;            // the first so many of each host
  std::vector<Bytes> sizes;
  int iterations = 0;  // nccl-tests' -n
  std::string nccl_version;
  std::map<std::string, std::string> env;
  int traffic_class = 0;  // NCCL_IB_TC, parsed
  Time start;

  bool operator==(const CollectiveJob&) const = default;
};

// What software asks of a reliable connection, beside its traffic class.
struct Transport {
  int service_level = 0;
  int timeout = 0;  // 4.096 us times 2 to this power; zero waits for ever
  int retry_count = 0;

  bool operator==(const Transport&) const = default;
};

struct Flow {
  NicRef from, to;
  Bytes size;
  int traffic_class = 0;
  int qps = 1;
  Time start;
  std::optional<Rate> rate;   // payload, shared evenly by the queue pairs
  std::optional<Time> every;  // background only
  int entry = 0;              // its index in the job's `flows` list
  Transport transport;

  bool operator==(const Flow&) const = default;
};

struct FlowsJob {
  std::vector<Flow> flows;

  bool operator==(const FlowsJob&) const = default;
};

struct Job {
  std::string name;
  std::string key;  // "jobs.0"
  std::variant<CollectiveJob, FlowsJob> work;

  bool operator==(const Job&) const = default;
};

struct Scenario {
  std::uint64_t seed = 0;
  std::vector<Host> hosts;
  Fabric fabric;
  std::vector<Job> jobs;  // the first is measured, the others are background
  std::vector<Finding> findings;
  SourceMap source;
};

}  // namespace fabsim

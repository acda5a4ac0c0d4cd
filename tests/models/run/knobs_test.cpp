#include <gmock/gmock.h>

#include <map>
#include <set>

#include "scenarios/keys/keys.hpp"
#include "tests/support/simulate.hpp"

// No key may silently do nothing: for each, a scenario in which changing it changes the result.
namespace fabsim::testing {
namespace {

const std::map<std::string, std::string> kBases{
    {"ring",
     "hosts: {count: 2, gpu: A100, gpus: 4}\nfabric: {speed: 100G}\n"
     "jobs: [{collective: all_reduce, sizes: {from: 1K, to: 1M, factor: 32}, iterations: 1}]"},
    {"incast",
     "hosts: {count: 5, gpus: 2, nic: {congestion_control: none}}\n"
     "fabric: {speed: 100G, switch: {buffer: 2MiB}}\njobs: [{flows: [{from: 1-4, to: 0, size: 1M}]}]"},
    {"dcqcn",
     "hosts: {count: 4, gpus: 1, nic: {congestion_control: {rpg_time_reset: 20, rpg_byte_reset: 1000}}}\n"
     "fabric: {speed: 100G, switch: {ecn: {kmin: 20KB, kmax: 200KB}}}\n"
     "jobs: [{flows: [{from: 1-3, to: 0, size: 4M}]}]"},
    {"slow-nic",
     "hosts: {count: 2, gpus: 1, nic: {congestion_control: none, prio2buffer: [1, 0, 0, 0, 0, 0, 0, 0]},\n"
     "        overrides: [{hosts: 0, pcie: gen3x4}]}\n"
     "fabric: {speed: 100G}\njobs: [{flows: [{from: 1, to: 0, size: 2M}]}]"},
    {"lossy",
     "hosts: {count: 3, gpus: 1, nic: {congestion_control: none}}\n"
     "fabric: {speed: 100G, switch: {buffer: 256KiB, pfc: {priorities: []}}}\n"
     "jobs: [{flows: [{from: 1-2, to: 0, size: 512K}]}]"},
    {"classes",
     "hosts: {count: 3, gpus: 1}\nfabric: {speed: 100G}\n"
     "jobs: [{flows: [{from: 1, to: 0, size: 256K, tc: 128}, {from: 1-2, to: 0, size: 256K}]}]"},
    {"clos",
     "hosts: {count: 16, gpus: 2}\nfabric: {speed: 100G, topology: {pods: 2, leaves: 2, spines: 2, cores: "
     "2}}\n"
     "jobs: [{flows: [{from: 0-15, shift: 7, size: 128K}]}]"},
    {"links",
     "hosts: {count: 4, gpus: 1}\nfabric: {speed: 100G, topology: {links: [{between: [a, b]}, {between: "
     "[host0:0, a]},\n"
     "  [host1:0, a], [host2:0, b], [host3:0, b]]}}\njobs: [{flows: [{from: 0-1, shift: 2, size: 128K, qps: "
     "4}]}]"},
    {"infiniband",
     "hosts: {count: 4, gpus: 1}\n"
     "fabric: {type: infiniband, speed: EDR, topology: {leaves: 2, spines: 1}, cable: {uplink: 1km}}\n"
     "jobs: [{flows: [{from: 0, to: 2, size: 256K}, {from: 1, to: 3, size: 256K, sl: 1}]}]"},
    {"shared",
     "hosts: {count: 3, gpus: 1}\nfabric: {speed: 100G}\n"
     "jobs: [{flows: [{from: 1, to: 0, size: 2M}]}, {collective: all_reduce, hosts: [0, 2], sizes: 64K},\n"
     "       {flows: [{from: 2, to: 0, size: 64K, every: 20us}]}]"},
};

struct Knob {
  std::string base;
  std::string change;
  std::vector<std::string> given = {};  // before and after
};

const std::string kLl128 = "jobs.0.env.NCCL_PROTO=LL128";
const std::string kSimple = "jobs.0.env.NCCL_PROTO=Simple";
const std::string kFixed = "fabric.switch.pfc={xoff: 60KB, xon: 40KB}";
const std::string kDcqcn = "hosts.nic.congestion_control.";

const std::vector<Knob> kKnobs{
    {"clos", "seed=2"},
    {"incast", "defaults=factory"},
    {"clos", "hosts.count=20"},
    {"ring", "hosts.gpus=2"},
    {"ring", "hosts.gpus_per_pcie_switch=1"},
    {"ring", "hosts.cpu=intel", {"jobs.0.sizes=[64K]"}},
    {"ring", "hosts.pcie=gen3x4"},
    {"ring", "hosts.nics=2"},
    {"ring", "hosts.gpu.model=H100"},
    {"ring", "hosts.gpu.compute_capability=90", {kSimple}},
    {"ring", "hosts.gpu.nvlinks=2"},
    {"ring", "hosts.gpu.nvlink_GBps=1"},
    {"ring", "hosts.gpu.launch=1us"},
    {"ring", "hosts.gpu.ll.step=5us"},
    {"ring", "hosts.gpu.ll.hop=5us"},
    {"ring", "hosts.gpu.ll.copy_GBps=1"},
    {"ring", "hosts.gpu.ll128.step=5us", {kLl128}},
    {"ring", "hosts.gpu.ll128.hop=5us", {kLl128}},
    {"ring", "hosts.gpu.ll128.copy_GBps=1", {kLl128}},
    {"ring", "hosts.gpu.simple.step=5us", {kSimple}},
    {"ring", "hosts.gpu.simple.hop=5us", {kSimple}},
    {"ring", "hosts.gpu.simple.copy_GBps=1", {kSimple}},
    {"ring", "hosts.proxy.handoff=5us"},
    {"ring", "hosts.proxy.post=5us"},
    {"ring", "hosts.proxy.flush=5us", {kSimple}},
    {"ring", "hosts.proxy.flag_scan_GBps=1"},
    {"incast", "hosts.nic.mtu=1500"},
    {"incast", "hosts.nic.pfc=[]"},
    {"incast", "hosts.nic.latency=1us"},
    {"slow-nic",
     "hosts.nic.prio2buffer=[0, 0, 0, 0, 0, 0, 0, 0]",
     {"hosts.nic.buffer_size=[100000, 500000, 0, 0, 0, 0, 0, 0]"}},
    {"slow-nic", "hosts.nic.buffer_size=[20016, 100000, 0, 0, 0, 0, 0, 0]"},
    {"slow-nic", "hosts.nic.cable_len=500"},
    {"slow-nic", "hosts.nic.port_buffer=200000"},
    {"slow-nic", "hosts.nic.cell=1024"},
    {"classes", "hosts.nic.scheduling.strict=[4]"},
    {"classes", "hosts.nic.scheduling.weights=[1, 1, 1, 1, 5, 1, 1, 1]"},
    {"lossy", "hosts.nic.recovery=selective-repeat"},
    {"lossy", "hosts.nic.reordering=true"},
    {"lossy", "hosts.nic.min_timeout=1s"},
    {"lossy", "hosts.nic.adaptive_timeout=1ms"},
    {"dcqcn", kDcqcn + "min_time_between_cnps=50"},
    {"dcqcn", kDcqcn + "cnp_dscp=0", {"jobs.0.flows.1={from: [0, 2], to: 1, size: 4M}"}},
    {"dcqcn", kDcqcn + "rate_reduce_monitor_period=50"},
    {"dcqcn", kDcqcn + "dce_tcp_rtt=50"},
    {"dcqcn", kDcqcn + "dce_tcp_g=900"},
    {"dcqcn", kDcqcn + "initial_alpha_value=100"},
    {"dcqcn", kDcqcn + "rpg_time_reset=5"},
    {"dcqcn", kDcqcn + "rpg_byte_reset=100"},
    {"dcqcn", kDcqcn + "rpg_threshold=5"},
    {"dcqcn", kDcqcn + "rpg_ai_rate=1000"},
    {"dcqcn", kDcqcn + "rpg_hai_rate=1000"},
    {"dcqcn", kDcqcn + "rpg_min_rate=40000"},
    {"dcqcn", kDcqcn + "rpg_gd=14"},
    {"dcqcn", kDcqcn + "rpg_min_dec_fac=90"},
    {"dcqcn", kDcqcn + "clamp_tgt_rate=1"},
    {"incast", "hosts.nics.0.speed=25G", {"hosts.nics=[{name: a}, {name: b}]"}},
    {"incast", "hosts.nics.0.pcie=gen3x4", {"hosts.nics=[{name: a}, {name: b}]"}},
    {"slow-nic", "hosts.overrides.0.hosts=1"},
    {"slow-nic", "hosts.overrides.0.speed=10G"},
    {"ring", "fabric.type=infiniband"},
    {"ring", "fabric.speed=200G"},
    {"incast", "fabric.fec=none"},
    {"incast", "fabric.ber=5e-4"},
    {"clos", "fabric.routing=spray"},
    {"incast", "fabric.pause_response=3us"},
    {"incast", "fabric.pause_quanta=512"},
    {"clos", "fabric.topology.pods=4"},
    {"clos", "fabric.topology.leaves=4"},
    {"clos", "fabric.topology.spines=1"},
    {"clos", "fabric.topology.uplinks=4"},
    {"clos", "fabric.topology.oversubscription=4", {"fabric.topology=null", "fabric.topology.leaves=4"}},
    {"clos", "fabric.topology.cores=8"},
    {"clos", "fabric.topology.core_uplinks=4"},
    {"clos", "fabric.topology.wiring=block"},
    {"clos", "fabric.topology.hosts_per_leaf=12"},
    {"links", "fabric.topology.links.1.between=[host0:0, b]"},
    {"links", "fabric.topology.links.0.speed=25G"},
    {"links", "fabric.topology.links.0.length=1m"},
    {"links", "fabric.topology.links.0.count=2"},
    {"clos", "fabric.cable.host=100m"},
    {"clos", "fabric.cable.uplink=100m"},
    {"incast", "fabric.switch.model=Spectrum-3"},
    {"incast", "fabric.switch.buffer=8MiB"},
    {"incast", "fabric.switch.cell=1024"},
    {"incast", "fabric.switch.latency=2us"},
    {"lossy", "fabric.switch.lossy_alpha=8"},
    {"classes", "fabric.switch.scheduling.strict=[0]"},
    {"classes", "fabric.switch.scheduling.weights=[5, 1, 1, 1, 1, 1, 1, 1]"},
    {"infiniband", "fabric.switch.vl_buffer=16KiB"},
    {"infiniband", "fabric.switch.credit_update=40KiB"},
    {"infiniband", "fabric.switch.credit_delay=5us"},
    {"infiniband", "fabric.switch.sl2vl=[0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0]"},
    {"lossy", "fabric.switch.pfc.priorities=[0]"},
    {"incast", "fabric.switch.pfc.alpha=1"},
    {"incast", "fabric.switch.pfc.alpha_index=1"},
    {"incast", "fabric.switch.pfc.xon_offset=60KB"},
    {"incast", "fabric.switch.pfc.xoff=200KB", {kFixed}},
    {"incast", "fabric.switch.pfc.xon=10KB", {kFixed}},
    {"incast", "fabric.switch.pfc.headroom=40 cells"},
    {"incast", "fabric.switch.pfc.headroom_pool=32KiB"},
    {"dcqcn", "fabric.switch.ecn.kmin=150KB"},
    {"dcqcn", "fabric.switch.ecn.kmax=2MB"},
    {"dcqcn", "fabric.switch.ecn.pmax=1%"},
    {"ring", "jobs.0.collective=all_gather"},
    {"ring", "jobs.0.hosts=0"},
    {"ring", "jobs.0.gpus=2"},
    {"ring", "jobs.0.iterations=5"},
    {"ring", "jobs.0.env.NCCL_ALGO=Ring"},
    {"ring", "jobs.0.sizes.from=512"},
    {"ring", "jobs.0.sizes.to=32K"},
    {"ring", "jobs.0.sizes.factor=16"},
    {"shared", "jobs.1.start=100us"},
    {"shared", "jobs.2.flows.0.every=80us"},
    {"incast", "jobs.0.flows.0.from=1-2"},
    {"clos", "jobs.0.flows.0.shift=1"},
    {"classes", "jobs.0.flows.0.to=2"},
    {"incast", "jobs.0.flows.0.size=2M"},
    {"classes", "jobs.0.flows.0.tc=0"},
    {"clos", "jobs.0.flows.0.qps=4"},
    {"classes", "jobs.0.flows.0.start=50us"},
    {"incast", "jobs.0.flows.0.nic=1", {"hosts.nics=[{name: a}, {name: b, speed: 25G}]"}},
    {"incast", "jobs.0.flows.0.rate=1G"},
    {"infiniband", "jobs.0.flows.0.sl=1"},
    {"lossy", "jobs.0.flows.0.timeout=20"},
    {"lossy", "jobs.0.flows.0.retry_cnt=0"},
};

// Labels and ways of spelling other keys, and keys of which only one value is accepted so far.
const std::set<std::string> kNoKnobs{"version",
                                     "hosts.names",
                                     "hosts.nics.N.name",
                                     "jobs.N.name",
                                     "fabric.topology.switches",
                                     "fabric.topology.file",
                                     "hosts.interconnect",
                                     "hosts.gpudirect",
                                     "hosts.nic.ports",
                                     "jobs.N.nccl_version",
                                     "faults"};

// "jobs.0.env.NCCL_ALGO=Ring" is of "jobs.N.env".
std::string keyOf(const Knob& knob) {
  std::string key;
  for (const std::string_view part :
       input::split(std::string_view(knob.change).substr(0, knob.change.find('=')), '.')) {
    if (!part.starts_with("NCCL_"))
      key += (key.empty() ? "" : ".") + std::string(input::digitsValue(part) ? "N" : part);
  }
  return key;
}

void collectKeys(const input::Key& key, const std::string& path, std::set<std::string>& keys) {
  const bool lists_maps = key.takesList() && key.item.front().takesMap();
  if (lists_maps) collectKeys(key.item.front(), path + ".N", keys);
  if (key.takesMap() && !key.any_names) {
    for (const input::Key& member : key.members) {
      if (member.modelled)
        collectKeys(member, (path.empty() ? "" : path + ".") + std::string(member.name), keys);
    }
  } else if (!lists_maps || key.takesScalar()) {
    keys.insert(path);
  }
}

TEST(Knobs, EveryKeyIsListed) {
  std::set<std::string> missing;
  collectKeys(input::scenarioKey(), "", missing);
  EXPECT_GT(missing.size(), kKnobs.size());
  // Overrides and listed NICs repeat the keys of `hosts` and `hosts.nic`.
  const input::Key& hosts = *input::scenarioKey().member("hosts");
  std::set<std::string> repeated = kNoKnobs;
  collectKeys(hosts, "hosts.overrides.N", repeated);
  collectKeys(*hosts.member("nic"), "hosts.nics.N", repeated);
  for (const Knob& knob : kKnobs) missing.erase(keyOf(knob));
  std::erase_if(missing, [&](const std::string& key) { return repeated.contains(key); });
  EXPECT_THAT(missing, ::testing::IsEmpty());
}

TEST(Knobs, EachChangesAResult) {
  const auto outcome = [](const Knob& knob, const std::vector<std::string>& settings) {
    const Scenario scenario = parseScenario(kBases.at(knob.base), settings);
    std::vector<std::pair<std::vector<JobResult>, std::int64_t>> times_and_pauses;
    for (const SimulationResult& simulation : run(Cluster(scenario)).simulations) {
      times_and_pauses.emplace_back(simulation.jobs, simulation.observed.counters.pause_frames);
    }
    return times_and_pauses;
  };
  for (const Knob& knob : kKnobs) {
    std::vector<std::string> changed = knob.given;
    changed.push_back(knob.change);
    EXPECT_NO_THROW(EXPECT_FALSE(outcome(knob, knob.given) == outcome(knob, changed)) << knob.change)
        << knob.change;
  }
}

}  // namespace
}  // namespace fabsim::testing

#include "knobs.hpp"

namespace fabsim::testing {
namespace {

const std::string kRing =
    "hosts: {count: 2, gpu: A100, gpus: 4}\nfabric: {speed: 100G}\n"
    "jobs: [{collective: all_reduce, sizes: {from: 1K, to: 1M, factor: 32}, iterations: 1}]";
const std::string kNvls =
    "hosts: {count: 1, gpus: 2}\nfabric: {speed: 100G}\n"
    "jobs: [{collective: all_reduce, sizes: 1M, iterations: 1, env: {NCCL_ALGO: NVLS}}]";
const std::string kShared =
    "hosts: {count: 3, gpus: 1}\nfabric: {speed: 100G}\n"
    "jobs: [{flows: [{from: 1, to: 0, size: 2M}]}, {collective: all_reduce, hosts: [0, 2], sizes: 64K},\n"
    "       {flows: [{from: 2, to: 0, size: 64K, every: 20us}]}]";

const std::string kLl128 = "jobs.0.env.NCCL_PROTO=LL128";
const std::string kSimple = "jobs.0.env.NCCL_PROTO=Simple";

const std::vector<Knob> kKnobs{
    {kRing, "hosts.gpus=2"},
    {kRing, "hosts.gpus_per_pcie_switch=1"},
    {kRing, "hosts.cpu=intel", {"jobs.0.sizes=[64K]"}},
    {kRing, "hosts.pcie=gen3x4"},
    {kRing, "hosts.nics=2"},
    {kRing, "hosts.gpu.model=H100"},
    {kRing, "hosts.gpu.compute_capability=90", {kSimple}},
    {kRing, "hosts.gpu.nvlinks=2"},
    {kRing, "hosts.gpu.nvlink_GBps=1"},
    {kRing, "hosts.gpu.launch=1us"},
    {kRing, "hosts.gpu.ll.step=5us"},
    {kRing, "hosts.gpu.ll.hop=5us"},
    {kRing, "hosts.gpu.ll.copy_GBps=1"},
    {kRing, "hosts.gpu.ll128.step=5us", {kLl128}},
    {kRing, "hosts.gpu.ll128.hop=5us", {kLl128}},
    {kRing, "hosts.gpu.ll128.copy_GBps=1", {kLl128}},
    {kRing, "hosts.gpu.simple.step=5us", {kSimple}},
    {kRing, "hosts.gpu.simple.hop=5us", {kSimple}},
    {kRing, "hosts.gpu.simple.copy_GBps=1", {kSimple}},
    {kRing, "hosts.proxy.handoff=5us"},
    {kRing, "hosts.proxy.post=5us"},
    {kRing, "hosts.proxy.flush=5us", {kSimple}},
    {kRing, "hosts.proxy.flag_scan_GBps=1"},
    {kRing, "jobs.0.collective=all_gather"},
    {kRing, "jobs.0.hosts=0"},
    {kRing, "jobs.0.gpus=2"},
    {kRing,
     "jobs.0.order=shuffled",
     {"hosts.count=5", "fabric.topology={leaves: 2, spines: 1, wiring: block}"}},
    {kRing, "jobs.0.iterations=5"},
    {kRing, "jobs.0.env.NCCL_ALGO=Ring"},
    {kRing, "jobs.0.sizes.from=512"},
    {kRing, "jobs.0.sizes.to=32K"},
    {kRing, "jobs.0.sizes.factor=16"},
    {kShared, "jobs.1.start=100us"},
    {kRing, "jobs.0.type=double", {"jobs.0.sizes=[1004]"}},
    {kRing, "jobs.0.root=5", {"jobs.0.collective=broadcast"}},
    {kRing, "jobs.0.split=MOD 2"},
    {kRing, "jobs.0.gpus_per_process=2", {"jobs.0.split=MOD 2"}},
    {kRing, "jobs.0.nccl_version=2.19", {kSimple}},
    {kRing, "hosts.interconnect=pcie"},
    {kRing,
     "hosts.nvlink_mesh=[[0, 1, 0, 1], [1, 0, 1, 0], [0, 1, 0, 1], [1, 0, 1, 0]]",
     {"hosts.interconnect=nvlink"}},
    {kRing, "hosts.gpu.peer_GBps=1", {"jobs.0.collective=sendrecv"}},
    {kNvls, "hosts.gpu.nvls_efficiency=0.1"},
    {kNvls, "hosts.gpu.nvls_hop=1us"},
};

}  // namespace

Knobs ncclKnobs() { return {kKnobs, {"jobs.N.name", "jobs.N.warmups", "hosts.topology_xml", "profile"}}; }

}  // namespace fabsim::testing

#include "models/host/step_costs.hpp"

#include <algorithm>
#include <cmath>

// The rules are from NCCL's device/prims_*.h and generate.py.
namespace fabsim {
namespace {

constexpr int kFirstWithSystemFence = 90;
constexpr double kLlPass = 512 * 8;       // threads, and the bytes of each
constexpr double kLl128Pass = 20 * 1920;  // warps

// A system fence waits for the GPU's writes to its peers. An H100 without peers took 0.8 us, about a round
// trip over PCIe. That it grows evenly with them is inferred from sweeps of 1 to 8 GPUs a host.
Time systemFence(const Gpu& gpu, int gpus_of_node) {
  constexpr double kMostPeers = 7;
  return gpu.host_load + scaledBy(gpu.fence - gpu.host_load, std::min(1.0, (gpus_of_node - 1) / kMostPeers));
}

Rate shareOf(Rate rate, const nccl::Worker& worker) {
  return gigabytesPerSecond(toGigabytesPerSecond(rate) * worker.threads);
}

// LL128 reads its lines again once their flags are set.
int loadsInPass(nccl::Protocol protocol) { return protocol == nccl::Protocol::LL ? 1 : 2; }

// What a warp loads at once in Simple.
Bytes loadOfAWarp(const Gpu& gpu) {
  constexpr int kFirstWithEightLoads = 80;
  return kibibytes(gpu.compute_capability >= kFirstWithEightLoads ? 4 : 2);
}

// From device/sendrecv.h. A send or a receive copies as a ring's step does, unless its warps are too few for
// that or the others of its block use what their multiprocessor can copy.
StepCosts peerStepCostsOf(const Gpu& gpu, const nccl::Worker& worker, Time fence) {
  constexpr Bytes kLlOfAWarp{32 * 8};
  constexpr int kWarpsToFenceApart = 3;
  const std::int64_t warps = std::llround(worker.threads * nccl::kPeerWarps);
  StepCosts costs;
  if (worker.protocol == nccl::Protocol::LL) {
    costs.after = gpu.ll.step;
    costs.hop = gpu.ll.hop;
    costs.remote_copy = shareOf(gpu.ll.copy, worker);
    costs.local_copy = gpu.local_copy;
    costs.pass = kLlOfAWarp * warps;
    costs.each_pass = gpu.load;
    return costs;
  }
  costs.before = gpu.simple.step;
  costs.hop = gpu.simple.hop;
  costs.remote_copy = std::min(gpu.simple.copy, gpu.peer_copy);
  costs.local_copy = std::min(gpu.local_copy, gpu.peer_copy);
  const bool fences_apart = !worker.outputs.empty() && warps >= kWarpsToFenceApart;
  costs.round = loadOfAWarp(gpu) * (warps - (fences_apart ? 1 : 0));
  costs.each_round = gpu.warp_copy;
  // A rank's copy to itself is one step, behind which the others would stand still.
  const bool to_itself = worker.inputs.empty() && worker.outputs.empty();
  if (!to_itself && 2 * warps <= nccl::kPeerWarps) costs.block_copy = gpu.peer_copy;
  if (worker.borrows_slots) {
    // waitPeer reads in host memory whether the slot is borrowed, and then where it lies.
    costs.before += gpu.host_load * 2;
    (fences_apart ? costs.late_fence : costs.fence) = fence;
  }
  return costs;
}

StepCosts simpleStepCostsOf(const Gpu& gpu, const nccl::Worker& worker, bool uses_nic, Time late_fence) {
  constexpr int kWarpsOfNvlsRate = 4;
  StepCosts costs;
  // A step reads a NIC's counters in host memory, and so waits for the NIC's traffic on PCIe. On an H100 the
  // two sides of a ring's step took 4.4 us in all with the link idle, and 11 to 14 us with it full.
  costs.before = gpu.simple.step + (uses_nic ? gpu.fence : Time());
  costs.late_fence = late_fence;
  costs.hop = gpu.simple.hop;
  costs.remote_copy = shareOf(gpu.simple.copy, worker);
  costs.local_copy = shareOf(gpu.local_copy, worker);
  const nccl::BlockPart& part = worker.part;
  if (part.warps == 0) return costs;
  // reduceCopy, in device/common_kernel.h, loads one source after another, and waits for each.
  const Bytes of_a_warp = loadOfAWarp(gpu);
  costs.round = of_a_warp * part.warps;
  costs.each_round =
      gpu.warp_sum * (part.sources - 1) +
      (part.reads_sum ? transferTime(of_a_warp * kWarpsOfNvlsRate, gpu.nvls_copy) : gpu.warp_copy);
  return costs;
}

// A scatter or a gather copies one piece after another.
std::int64_t roundsOf(const StepCosts& costs, const nccl::Worker& worker, const nccl::Step& step) {
  const auto rounds = [&](Bytes size) { return divideRoundingUp(size, costs.round); };
  if (!step.deals || step.payload == Bytes()) return rounds(step.payload);
  const std::int64_t whole = step.payload / step.piece;
  return whole * rounds(step.piece) + rounds(step.payload - step.piece * whole) -
         (worker.part.own_piece < 0 ? 0 : rounds(step.sizeOn(worker.part.own_piece)));
}

// A step's time as a multiple of a plain copy's. An H100's block was measured to load at 200 GB/s and to
// store at 64 GB/s, one after the other.
double copiesOf(const nccl::BlockPart& part, const nccl::Step& step) {
  constexpr double kLoading = 64.0 / (64 + 200);
  const int sources = std::max<int>(part.sources, (step.receives ? 1 : 0) + (step.loads ? 1 : 0));
  const int destinations = std::max<int>(part.destinations, (step.sends ? 1 : 0) + (step.stores ? 1 : 0));
  return kLoading * sources + (1 - kLoading) * destinations;
}

}  // namespace

StepCosts stepCostsOf(const Gpu& gpu, const nccl::Operation& operation, const nccl::Worker& worker,
                      bool uses_nic) {
  const Time fence = systemFence(gpu, operation.gpusOfNode());
  if (operation.algorithm() == nccl::Algorithm::Peers) return peerStepCostsOf(gpu, worker, fence);
  // A warp of its own fences, while the others go on. Where no NIC fills PCIe, `hop` covers that.
  if (worker.protocol == nccl::Protocol::Simple)
    return simpleStepCostsOf(gpu, worker, uses_nic, operation.networked() ? fence : Time());
  const bool ll = worker.protocol == nccl::Protocol::LL;
  const ProtocolTiming& timing = ll ? gpu.ll : gpu.ll128;
  StepCosts costs;
  // Threads pass their barrier and then watch the flags, so data does not wait for the step's own work.
  costs.after = timing.step;
  costs.hop = timing.hop;
  // The parts of a tree's block wait for memory most of the time, and so hardly for each other.
  costs.remote_copy = timing.copy;
  costs.local_copy = gpu.local_copy;
  costs.pass = Bytes(std::llround((ll ? kLlPass : kLl128Pass) * worker.threads));
  costs.each_pass = gpu.load * loadsInPass(worker.protocol);
  // It watches one child's flags after another's, and a leaf has only the user's data to wait for.
  if (!ll && operation.algorithm() == nccl::Algorithm::Tree)
    costs.each_pass = worker.inputs.empty() ? gpu.load : costs.each_pass * std::ssize(worker.inputs);
  if (!ll && gpu.compute_capability >= kFirstWithSystemFence) costs.fence = fence;
  return costs;
}

Time loadingTime(const StepCosts& costs, const nccl::Step& step) {
  if (!costs.hasFlags()) return {};
  return (costs.each_pass + (step.receives ? costs.host_wait : Time())) *
         divideRoundingUp(step.payload, costs.pass);
}

Time copyingTime(const StepCosts& costs, const nccl::Worker& worker, const nccl::Step& step, Time loading,
                 bool leaves_gpu) {
  Time time = std::max(loading + (leaves_gpu ? transferTime(step.payload, costs.remote_copy) : Time()),
                       scaledBy(transferTime(step.payload, costs.local_copy), copiesOf(worker.part, step)));
  if (costs.round > Bytes()) time = std::max(time, costs.each_round * roundsOf(costs, worker, step));
  if (step.receives && costs.host_read > Rate())
    time = std::max(time, transferTime(step.payload, costs.host_read));
  return time;
}

// On an H100, one thread block reads 37 GB/s from host memory that is 1.16 us away, and a pass of LL or LL128
// takes a round trip longer for each of its loads. C2C is assumed to cost no more than the GPU's own memory.
void receiveThroughHostMemory(StepCosts& costs, const Host& host, nccl::Protocol protocol) {
  constexpr double kKilobytesUnderWay = 43;
  if (host.cpu == CpuVendor::Grace || host.gpu.host_load == Time()) return;
  costs.host_read =
      gigabytesPerSecond(std::min(kKilobytesUnderWay / toMicroseconds(host.gpu.host_load), 10'000.0));
  if (costs.hasFlags()) costs.host_wait = host.gpu.host_load * loadsInPass(protocol);
}

Time launchTime(const Gpu& gpu, const nccl::Operation& operation) {
  const bool compiled_in =
      operation.protocol() == nccl::Protocol::LL || operation.algorithm() == nccl::Algorithm::Peers;
  return gpu.launch + (compiled_in ? Time() : gpu.dispatch);
}

}  // namespace fabsim

#include "hwrun/gpu/communicator.hpp"

#include <fmt/core.h>
#include <sched.h>

#include <algorithm>

#include "scenarios/format/text.hpp"
#include "scenarios/nccl_tests.hpp"

namespace fabsim::hwrun {
namespace {

ncclDataType_t ncclTypeOf(DataType type) {
  // In DataType's order. Before 2.24 NCCL has no names for the 8-bit floats, and refuses their numbers.
  constexpr int kF8e4m3 = 10;
  constexpr std::array<int, 12> kTypes{ncclInt8,    ncclUint8,   ncclInt32,   ncclUint32,
                                       ncclInt64,   ncclUint64,  ncclFloat16, ncclFloat32,
                                       ncclFloat64, kF8e4m3 - 1, kF8e4m3,     kF8e4m3 + 1};
  return static_cast<ncclDataType_t>(kTypes.at(static_cast<std::size_t>(type)));
}

std::string cudaVersion(cudaError_t (*ask)(int*)) {
  int version = 0;
  check(ask(&version), "read its version");
  return fmt::format("{}.{}", version / 1000, version % 1000 / 10);
}

}  // namespace

void check(cudaError_t result, const char* doing) {
  if (result != cudaSuccess)
    throw Failure(fmt::format("CUDA cannot {}: {}", doing, cudaGetErrorString(result)));
}

void selectGpu(int index, bool wraps) {
  int driver = 0;
  int count = 0;
  if (cudaDriverGetVersion(&driver) != cudaSuccess || driver == 0) throw Failure("there is no NVIDIA driver");
  check(cudaGetDeviceCount(&count), "find a GPU");
  if (count == 0 || (index >= count && count > 1 && !wraps))
    throw Failure(fmt::format("the job needs GPU {}, and {} are visible", index, count));
  check(cudaSetDevice(index % count), "use the GPU");
}

void* allocateOnGpu(std::size_t bytes) {
  void* memory = nullptr;
  check(cudaMalloc(&memory, bytes), fmt::format("allocate {} bytes", bytes).c_str());
  return memory;
}

Communicator::Communicator(const CollectivePart& part)
    : part_(part), pattern_(part), element_(sizeOf(part.type).count()), type_(ncclTypeOf(part.type)) {
  selectGpu(part.gpu, part.shares_gpu);
  check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), "create a stream");
  for (char** buffer : {&send_, &receive_}) {
    *buffer = static_cast<char*>(allocateOnGpu(std::max<std::int64_t>(1, part.largest_bytes)));
    fill(*buffer, part.largest_bytes / element_);
  }
}

void Communicator::checkNccl(ncclResult_t result, const char* doing) const {
  if (result == ncclSuccess) return;
  const std::string detail = input::oneLine(ncclGetLastError(communicator_));
  throw Failure(fmt::format("NCCL cannot {}: {}{}{}", doing, ncclGetErrorString(result),
                            detail.empty() ? "" : ": ", detail));
}

GpuReport Communicator::report() const {
  int device = 0;
  int version = 0;
  cudaDeviceProp gpu{};
  check(cudaGetDevice(&device), "name the GPU");
  check(cudaGetDeviceProperties(&gpu, device), "describe the GPU");
  checkNccl(ncclGetVersion(&version), "read its version");
  GpuReport report{fmt::format("{:04x}:{:02x}:{:02x}.0", gpu.pciDomainID, gpu.pciBusID, gpu.pciDeviceID),
                   gpu.name,
                   fmt::format("{}.{}.{}", version / 10000, version / 100 % 100, version % 100),
                   cudaVersion(cudaRuntimeGetVersion),
                   cudaVersion(cudaDriverGetVersion),
                   ""};
  if (part_.rank == 0) {
    ncclUniqueId id{};
    checkNccl(ncclGetUniqueId(&id), "listen for the other ranks");
    report.group_id = encode(id);
  }
  return report;
}

void Communicator::join(std::string_view group_id) {
  checkNccl(ncclCommInitRank(&communicator_, part_.ranks, decode<ncclUniqueId>(group_id), part_.rank),
            "start");
}

void Communicator::leave() { checkNccl(ncclCommDestroy(std::exchange(communicator_, nullptr)), "end"); }

Communicator::Buffers Communicator::buffersOf(const Operation& operation, std::int64_t iteration) const {
  const Layout layout = layoutOf(part_, operation.count);
  const std::int64_t span = std::max(layout.sent, layout.received) * element_;
  const std::int64_t shift = span == 0 ? 0 : span * (iteration % (part_.largest_bytes / span));
  if (!operation.in_place) return {send_ + shift, receive_ + shift};
  return {receive_ + shift + layout.send_offset * element_,
          receive_ + shift + layout.receive_offset * element_};
}

// NCCL 2.28's own alltoall, gather and scatter turn into these same sends and receives.
void Communicator::exchange(const Buffers& buffers, std::int64_t count) {
  const auto send = [&](int block, int peer) {
    checkNccl(ncclSend(buffers.send + block * count * element_, count, type_, peer, communicator_, stream_),
              "send");
  };
  const auto receive = [&](int block, int peer) {
    checkNccl(
        ncclRecv(buffers.receive + block * count * element_, count, type_, peer, communicator_, stream_),
        "receive");
  };
  using enum Collective;
  const Collective collective = part_.collective;
  const bool root = part_.rank == part_.root;
  if (count == 0 && collective != SendRecv) return;
  checkNccl(ncclGroupStart(), "start a group");
  if (collective == SendRecv || collective == Gather)
    send(0, collective == Gather ? part_.root : (part_.rank + 1) % part_.ranks);
  for (int peer = 0; peer < part_.ranks; ++peer) {
    if (collective == AllToAll || (collective == Scatter && root)) send(peer, peer);
    if (collective == AllToAll || (collective == Gather && root)) receive(peer, peer);
  }
  if (collective == SendRecv || collective == Scatter)
    receive(0, collective == Scatter ? part_.root : (part_.rank + part_.ranks - 1) % part_.ranks);
  checkNccl(ncclGroupEnd(), "queue the operation");
}

void Communicator::queue(const Operation& operation, std::int64_t iteration) {
  const Buffers buffers = buffersOf(operation, iteration);
  const auto [send, receive] = buffers;
  const std::int64_t count = operation.count;
  ncclResult_t result = ncclSuccess;
  if (part_.collective == Collective::AllReduce) {
    result = ncclAllReduce(send, receive, count, type_, ncclSum, communicator_, stream_);
  } else if (part_.collective == Collective::AllGather) {
    result = ncclAllGather(send, receive, count, type_, communicator_, stream_);
  } else if (part_.collective == Collective::ReduceScatter) {
    result = ncclReduceScatter(send, receive, count, type_, ncclSum, communicator_, stream_);
  } else if (part_.collective == Collective::Broadcast) {
    result = ncclBroadcast(send, receive, count, type_, part_.root, communicator_, stream_);
  } else if (part_.collective == Collective::Reduce) {
    result = ncclReduce(send, receive, count, type_, ncclSum, part_.root, communicator_, stream_);
  } else {
    exchange(buffers, count);
  }
  checkNccl(result, "queue the operation");
}

void Communicator::checkHealth() const {
  ncclResult_t health = ncclSuccess;
  checkNccl(ncclCommGetAsyncError(communicator_, &health), "report its health");
  checkNccl(health, "finish the operation");
}

// cudaStreamSynchronize would never return after a network error.
void Communicator::wait() const {
  cudaError_t result = cudaSuccess;
  while ((result = cudaStreamQuery(stream_)) == cudaErrorNotReady) {
    checkHealth();
    sched_yield();
  }
  check(result, "finish the operation");
}

void Communicator::fill(char* buffer, std::int64_t elements) {
  const std::string period = pattern_.period(part_.rank, 0);
  const std::int64_t bytes = elements * element_;
  std::int64_t done = std::min<std::int64_t>(bytes, std::ssize(period));
  check(cudaMemcpyAsync(buffer, period.data(), done, cudaMemcpyHostToDevice, stream_), "write the input");
  for (; done < bytes; done *= 2) {
    check(cudaMemcpyAsync(buffer + done, buffer, std::min(done, bytes - done), cudaMemcpyDeviceToDevice,
                          stream_),
          "write the input");
  }
  check(cudaStreamSynchronize(stream_), "write the input");
}

void Communicator::prepare(const Operation& operation) {
  const Layout layout = layoutOf(part_, operation.count);
  const Buffers buffers = buffersOf(operation, 0);
  check(cudaMemsetAsync(buffers.receive, Pattern::kNeverAByte, layout.received * element_, stream_),
        "clear the result");
  fill(buffers.send, layout.sent);
}

std::int64_t Communicator::countWrong(const Operation& operation) const {
  constexpr std::int64_t kElementsAtOnce = 256 * Pattern::kPeriod;
  const char* result = buffersOf(operation, 0).receive;
  std::int64_t wrong = 0;
  std::string actual;
  for (const Stretch& stretch : resultOf(part_, operation.count)) {
    const std::string period = pattern_.period(stretch.source, stretch.first);
    for (std::int64_t done = 0; done < stretch.count; done += kElementsAtOnce) {
      actual.resize(std::min(kElementsAtOnce, stretch.count - done) * element_);
      check(cudaMemcpy(actual.data(), result + (stretch.offset + done) * element_, actual.size(),
                       cudaMemcpyDeviceToHost),
            "read the result");
      wrong += pattern_.wrongIn(actual, period);
    }
  }
  return wrong;
}

}  // namespace fabsim::hwrun

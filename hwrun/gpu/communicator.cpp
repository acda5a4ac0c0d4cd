#include "hwrun/gpu/communicator.hpp"

#include <fmt/core.h>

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

GpuReport describeGpu() {
  int device = 0;
  int version = 0;
  cudaDeviceProp gpu{};
  check(cudaGetDevice(&device), "name the GPU");
  check(cudaGetDeviceProperties(&gpu, device), "describe the GPU");
  if (ncclGetVersion(&version) != ncclSuccess) throw Failure("NCCL cannot read its version");
  return {fmt::format("{:04x}:{:02x}:{:02x}.0", gpu.pciDomainID, gpu.pciBusID, gpu.pciDeviceID),
          gpu.name,
          fmt::format("{}.{}.{}", version / 10000, version / 100 % 100, version % 100),
          cudaVersion(cudaRuntimeGetVersion),
          cudaVersion(cudaDriverGetVersion),
          {}};
}

void Communicator::checkNccl(ncclResult_t result, const char* doing) const {
  if (result == ncclSuccess) return;
  const std::string detail = input::oneLine(ncclGetLastError(communicator_));
  throw Failure(fmt::format("NCCL cannot {}: {}{}{}", doing, ncclGetErrorString(result),
                            detail.empty() ? "" : ": ", detail));
}

std::string Communicator::makeId() const {
  ncclUniqueId id{};
  checkNccl(ncclGetUniqueId(&id), "listen for the other ranks");
  return encode(id);
}

void Communicator::join(std::string_view group_id) {
  checkNccl(ncclCommInitRank(&communicator_, ranks_, decode<ncclUniqueId>(group_id), rank_), "start");
}

void Communicator::leave() { checkNccl(ncclCommDestroy(std::exchange(communicator_, nullptr)), "end"); }

void Communicator::exchange(const NcclCall& call, Buffers buffers) {
  if (call.sends.empty() && call.receives.empty()) return;
  const ncclDataType_t type = ncclTypeOf(call.type);
  const std::int64_t element = sizeOf(call.type).count();
  checkNccl(ncclGroupStart(), "start a group");
  for (const auto& [peer, count] : call.sends) {
    checkNccl(ncclSend(buffers.send, count, type, peer, communicator_, stream_), "send");
    buffers.send += count * element;
  }
  for (const auto& [peer, count] : call.receives) {
    checkNccl(ncclRecv(buffers.receive, count, type, peer, communicator_, stream_), "receive");
    buffers.receive += count * element;
  }
  checkNccl(ncclGroupEnd(), "queue the operation");
}

void Communicator::queue(const NcclCall& call, const Buffers& buffers) {
  const auto [send, receive] = buffers;
  const std::int64_t count = call.count;
  const ncclDataType_t type = ncclTypeOf(call.type);
  const ncclRedOp_t reduction = call.averages ? ncclAvg : ncclSum;
  ncclResult_t result = ncclSuccess;
  if (call.collective == Collective::AllReduce) {
    result = ncclAllReduce(send, receive, count, type, reduction, communicator_, stream_);
  } else if (call.collective == Collective::AllGather) {
    result = ncclAllGather(send, receive, count, type, communicator_, stream_);
  } else if (call.collective == Collective::ReduceScatter) {
    result = ncclReduceScatter(send, receive, count, type, reduction, communicator_, stream_);
  } else if (call.collective == Collective::Broadcast) {
    result = ncclBroadcast(send, receive, count, type, call.root, communicator_, stream_);
  } else if (call.collective == Collective::Reduce) {
    result = ncclReduce(send, receive, count, type, reduction, call.root, communicator_, stream_);
  } else {
    exchange(call, buffers);
  }
  checkNccl(result, "queue the operation");
}

void Communicator::checkHealth() const {
  ncclResult_t health = ncclSuccess;
  checkNccl(ncclCommGetAsyncError(communicator_, &health), "report its health");
  checkNccl(health, "finish the operation");
}

}  // namespace fabsim::hwrun

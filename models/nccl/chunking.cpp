#include "models/nccl/chunking.hpp"

#include <bit>

// The rules are NCCL 2.28.9's, from enqueue.cc and device/prims_simple.h.
namespace fabsim::nccl {
namespace {

constexpr Bytes kLlBuffer = kibibytes(512);
constexpr Bytes kLl128Buffer(4'915'200);
constexpr Bytes kLeastTraffic = kibibytes(16);  // that is worth a channel
constexpr ByProtocol<Bytes> kChunkUnit{{Bytes(16), kLl128Line.payload, Bytes(512)}};
constexpr int kSlotsInSlicedChunk = 4;

// The least size that keeps the threads of one more channel busy.
Bytes channelQuantum(const Communicator& communicator, const Choice& choice) {
  const bool ring = choice.algorithm == Algorithm::Ring;
  if (choice.protocol == Protocol::LL) return kibibytes(4) * (ring ? communicator.ranks : 1);
  if (choice.protocol == Protocol::LL128) return kibibytes(5);
  const bool slow = communicator.agreement.routes * communicator.agreement.ring.intra <= 12'000;
  return kibibytes(ring && slow ? 16 : 32);
}

// The work that NCCL expects for each byte of the call's count.
std::int64_t trafficPerByte(const Communicator& communicator, Protocol protocol) {
  const int weight = protocol == Protocol::LL ? 4 : 1;
  if (hasBlocks(communicator.collective)) return std::int64_t{weight} * communicator.ranks;
  return communicator.collective == Collective::AllReduce ? 2 * weight : weight;
}

// Deals `cells` out, `each` to a channel. If that leaves some over, the channels after the first share anew.
std::vector<std::int64_t> deal(std::int64_t cells, std::int64_t each, int channels) {
  if (channels == 1) return {cells};
  if (cells > each * channels) {
    std::vector<std::int64_t> dealt(channels, (cells - each) / (channels - 1));
    dealt.front() = each;
    dealt.back() += (cells - each) % (channels - 1);
    return dealt;
  }
  std::vector<std::int64_t> dealt(cells / each, each);
  if (cells % each != 0) dealt.push_back(cells % each);
  return dealt;
}

// A deep tree needs many chunks to fill its pipeline. NCCL's single precision decides the ties.
Bytes shrinkForTree(Bytes chunk, Bytes share, const Agreement& agreement) {
  const auto gpus = static_cast<float>(agreement.gpus);
  const auto levels = std::bit_width(static_cast<unsigned>(agreement.hosts));
  const auto depth = static_cast<float>(levels + 0.1 * agreement.gpus);
  const auto halveWhileFewerThan = [&](float wanted, Bytes floor) {
    while (static_cast<float>(share / chunk) < wanted && chunk > floor) chunk = chunk / 2;
  };
  halveWhileFewerThan(depth * 64 / gpus, kibibytes(128));
  halveWhileFewerThan(depth * 16 / gpus, kibibytes(32));
  return chunk;
}

Bytes unroundedChunk(const Communicator& communicator, const Choice& choice, Bytes share) {
  const auto payloadOfSlot = [](Bytes buffer, const Line& line) {
    return line.payload * (buffer / kSlots / line.wire);
  };
  if (choice.protocol == Protocol::LL) return payloadOfSlot(kLlBuffer, kLlLine);
  if (choice.protocol == Protocol::LL128) {
    const Bytes chunk = payloadOfSlot(kLl128Buffer, kLl128Line);
    return choice.algorithm == Algorithm::Tree ? shrinkForTree(chunk, share, communicator.agreement) : chunk;
  }
  return communicator.simple_buffer / kSlots * (slicingOf(communicator, choice) ? kSlotsInSlicedChunk : 1);
}

}  // namespace

std::vector<Bytes> splitOverChannels(const Communicator& communicator, const Choice& choice, Bytes size) {
  const Bytes counted = hasBlocks(communicator.collective) ? size / communicator.ranks : size;
  const auto wanted =
      std::clamp<std::int64_t>(size / channelQuantum(communicator, choice), 1, communicator.channels);
  const std::int64_t weight = trafficPerByte(communicator, choice.protocol);
  const Bytes cell = roundUp(Bytes(divideRoundingUp(kLeastTraffic.count(), weight)), Bytes(16));
  const Bytes traffic_each = std::max(kLeastTraffic, counted * weight / wanted);

  std::vector<Bytes> shares;
  Bytes left = counted;
  for (const std::int64_t cells :
       deal(divideRoundingUp(counted, cell), divideRoundingUp(traffic_each, cell * weight),
            communicator.channels)) {
    shares.push_back(std::min(cell * cells, left));
    left -= shares.back();
  }
  return shares;
}

Bytes chunkSize(const Communicator& communicator, const Choice& choice, Bytes share) {
  const Bytes unit = kChunkUnit[choice.protocol];
  return unit * (unroundedChunk(communicator, choice, share) / unit);
}

std::optional<Slicing> slicingOf(const Communicator& communicator, const Choice& choice) {
  const bool circles = communicator.collective == Collective::AllReduce || hasBlocks(communicator.collective);
  if (!circles || choice.algorithm != Algorithm::Ring || choice.protocol != Protocol::Simple)
    return std::nullopt;
  // An allgather only copies, so NCCL treats its data as bytes.
  const Bytes element = communicator.collective == Collective::AllGather ? Bytes(1) : kFloat;
  const std::int64_t full_slice = 2 * (communicator.simple_buffer / kSlots / element);
  return Slicing{element * (full_slice / 32), element * 16};
}

}  // namespace fabsim::nccl

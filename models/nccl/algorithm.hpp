#pragma once

#include <array>
#include <cstddef>
#include <string_view>

#include "sim/units.hpp"

namespace fabsim::nccl {

// Both in NCCL's order, which breaks the tuner's ties.
// Peers is send and receive, which the tuner never sees.
enum class Algorithm { Tree, Ring, CollNetDirect, CollNetChain, Nvls, NvlsTree, Pat, Peers };
enum class Protocol { LL, LL128, Simple };

inline constexpr std::array kProtocols = {Protocol::LL, Protocol::LL128, Protocol::Simple};

template <class Value>
struct ByProtocol {
  std::array<Value, kProtocols.size()> values;

  constexpr const Value& operator[](Protocol protocol) const {
    return values[static_cast<std::size_t>(protocol)];
  }
};

// As NCCL_ALGO and NCCL_PROTO spell them, in the enumerations' order.
inline constexpr std::array<std::string_view, 7> kAlgorithmNames = {
    "Tree", "Ring", "CollNetDirect", "CollNetChain", "NVLS", "NVLSTree", "PAT"};
inline constexpr std::array<std::string_view, 3> kProtocolNames = {"LL", "LL128", "Simple"};

// In lower case: "ring", "ll128".
std::string_view nameOf(Algorithm algorithm);
std::string_view nameOf(Protocol protocol);

// The unit in which a protocol puts data on a connection.
struct Line {
  Bytes payload, wire;
};

inline constexpr Line kLlLine{Bytes(8), Bytes(16)};
inline constexpr Line kLl128Line{Bytes(1920), Bytes(2048)};  // a warp writes 16 lines of 128 bytes at once

// What a message of `payload` bytes occupies on a connection, flags included.
constexpr Bytes wireBytes(Protocol protocol, Bytes payload) {
  if (protocol == Protocol::LL) return kLlLine.wire * divideRoundingUp(payload, kLlLine.payload);
  if (protocol == Protocol::LL128) return kLl128Line.wire * divideRoundingUp(payload, kLl128Line.payload);
  return payload;
}

}  // namespace fabsim::nccl

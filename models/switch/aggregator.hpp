#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "models/link/packet.hpp"
#include "sim/fifo.hpp"

namespace fabsim {

// A packet for a switch's aggregator has this in place of its leaf, and a vertex's number in place of its
// port.
inline constexpr std::uint16_t kAggregated = 0xFFFF;

// A switch's vertices of reduction trees (SHARP). When a vertex has a packet from each child it sends one
// upwards. The root turns it round, and every vertex copies it to its children. Links must lose nothing.
class Aggregator {
 public:
  struct Neighbour {
    std::uint32_t port = 0;
    std::uint16_t vertex = 0;      // in a switch
    std::uint32_t queue_pair = 0;  // in a NIC
  };

  std::size_t vertexCount() const { return vertices_.size(); }
  void addVertex() { vertices_.emplace_back(); }
  void addChild(std::uint16_t vertex, const Neighbour& child) { vertices_[vertex].children.push_back(child); }
  void setParent(std::uint16_t vertex, const Neighbour& parent) { vertices_[vertex].parent = parent; }

  // Calls `send(port, packet)` for each packet that this one releases.
  template <class Send>
  void take(std::uint32_t in, const Packet& packet, Send send) {
    Vertex& vertex = vertices_[packet.destination.port];
    const auto sendTo = [&](const Neighbour& neighbour) {
      Packet copy = packet;
      copy.destination.port = neighbour.vertex;
      copy.queue_pair = neighbour.queue_pair & Packet::kQueuePairMask;
      payload_absorbed_ -= packet.payload_bytes;
      send(neighbour.port, copy);
    };
    payload_absorbed_ += packet.payload_bytes;
    if (!vertex.parent || vertex.parent->port != in) {
      if (!completes(vertex, packet)) return;
      if (vertex.parent) return sendTo(*vertex.parent);
    }
    for (const Neighbour& child : vertex.children) sendTo(child);
  }

  // What came in, less what went out.
  std::int64_t payloadAbsorbed() const { return payload_absorbed_; }

 private:
  struct Vertex {
    std::vector<Neighbour> children;
    std::optional<Neighbour> parent;
    std::uint32_t oldest = 0;           // the sequence number of the first sum still open
    sim::Fifo<std::uint32_t> arrivals;  // of each open sum
  };

  // Each child's packets come in order, so sums complete in order. All children cut the same bursts.
  static bool completes(Vertex& vertex, const Packet& packet) {
    const auto place = static_cast<std::int32_t>(packet.sequence - vertex.oldest);
    if (place < 0) return false;
    while (vertex.arrivals.size() < static_cast<std::uint32_t>(place) + packet.count) vertex.arrivals.push(0);
    if (++vertex.arrivals[place] < vertex.children.size()) return false;
    for (std::uint32_t i = 0; i < packet.count; ++i) vertex.arrivals.pop();
    vertex.oldest += packet.count;
    return true;
  }

  std::vector<Vertex> vertices_;
  std::int64_t payload_absorbed_ = 0;
};

}  // namespace fabsim

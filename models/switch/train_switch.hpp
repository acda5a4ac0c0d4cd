#pragma once

#include <vector>

#include "models/link/train_link.hpp"

namespace fabsim {

// What a switch does with trains. A head or a tail costs one event, and none is held.
class TrainSwitch {
 public:
  // `longest_wait` is that of a small packet in a full queue.
  TrainSwitch(NetworkProcess& device, const ForwardingTable& table, std::vector<TrainLink> links,
              bool symmetric, Time longest_wait)
      : device_(device),
        table_(table),
        links_(std::move(links)),
        symmetric_(symmetric),
        longest_wait_(longest_wait) {}

  void onMessage(std::uint32_t inbox, const Packet& packet) {
    const Train train = Train::decode(packet);
    TrainLink& link = links_[route(train)];
    if (inbox < links_.size()) {
      link.carryHead(device_, train, device_.now(), device_.now() + train.lag());
    } else {
      link.carryTail(device_, train, longest_wait_);
    }
  }
  void onTimer(std::uint32_t /*timer*/) {}

  const TrainLink& link(std::uint32_t port) const { return links_[port]; }

 private:
  // Where all next hops are alike, the first stands for them. Elsewhere a train takes the freest.
  std::uint32_t route(const Train& train) const {
    if (!train.is(Train::Spreads) || table_.isLocal(train.destination))
      return table_.portFor(train.destination, train.header_hash);
    const std::span<const std::uint16_t> hops = table_.nextHops(train.destination);
    if (symmetric_) return hops.front();
    return *std::min_element(hops.begin(), hops.end(),
                             [&](int a, int b) { return links_[a].freeAt() < links_[b].freeAt(); });
  }

  NetworkProcess& device_;
  const ForwardingTable& table_;
  std::vector<TrainLink> links_;
  bool symmetric_;
  Time longest_wait_;
};

}  // namespace fabsim

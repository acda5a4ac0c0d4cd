#pragma once

#include "models/host/striping.hpp"
#include "models/host/traced_time.hpp"
#include "sim/queue_pool.hpp"

namespace fabsim {

// A piece that a proxy waits to see completed.
struct AwaitedPiece {
  Piece piece;
  bool ends_message = false;
  std::uint32_t transfer = 0;
};

// What the queues of the hosts' software hold. The hosts of one thread share it, so that each fills the
// places that the one before it has just emptied.
struct alignas(sim::kCacheLine) HostPools {
  sim::QueuePool<TracedTime> traced;
  sim::QueuePool<Bytes> sizes;
  sim::QueuePool<Time> times;
  sim::QueuePool<AwaitedPiece> pieces;
};

}  // namespace fabsim

#include "models/host/striping.hpp"

#include <algorithm>

// The rules are from NCCL's transport/net_ib.cc and transport/net_socket.cc.
namespace fabsim {

Striping::Striping(const nccl::Environment& environment, int ports)
    : sockets_(environment.transport.sockets) {
  lanes_ = sockets_ ? std::max(environment.socket_threads * environment.sockets_per_thread, 1)
                    : environment.queue_pairs * ports;
  lanes_a_message_ = environment.splits_data ? lanes_ : ports;
  if (environment.adaptive_routing) adaptive_above_ = environment.adaptive_threshold;
}

// Pieces are of whole 128 bytes, the last ones perhaps empty. Only the last write on a queue pair notifies
// the receiver. It carries no data if switches are to be free to reorder that, or if it lists several sizes.
void Striping::cut(Bytes size, std::size_t messages, std::vector<Piece>& pieces) {
  constexpr Bytes kAlignment(128), kListedSize(4);
  pieces.clear();
  if (sockets_) return cutForSockets(size, pieces);
  const Bytes each = kAlignment * divideRoundingUp(size, kAlignment * lanes_a_message_);
  const bool notifies_apart = messages > 1 || size > adaptive_above_;
  for (std::uint32_t i = 0; i < lanes_a_message_; ++i, next_lane_ = (next_lane_ + 1) % lanes_) {
    for (std::size_t message = 0; message < messages; ++message)
      pieces.push_back(
          {next_lane_, std::clamp(size - each * i, Bytes(), each), message == 0, !notifies_apart});
    if (notifies_apart)
      pieces.push_back(
          {next_lane_, kListedSize * static_cast<std::int64_t>(messages > 1 ? messages : 0), false, true});
  }
}

// Each socket gets a task of at least 64 KiB. The kernel sends a task while the thread is still writing it,
// which small pieces stand for.
void Striping::cutForSockets(Bytes size, std::vector<Piece>& pieces) {
  constexpr Bytes kLeastTask = kibibytes(64), kPiece = kibibytes(64);
  const Bytes task = std::max(kLeastTask, Bytes(divideRoundingUp(size.count(), lanes_)));
  const auto tasks = static_cast<std::uint32_t>(std::max<std::int64_t>(divideRoundingUp(size, task), 1));
  for (Bytes done; done < task; done += kPiece) {
    for (std::uint32_t i = 0; i < tasks; ++i) {
      const Bytes left = std::min(task, size - task * i) - done;
      if (left > Bytes() || done == Bytes())
        pieces.push_back(
            {(next_lane_ + i) % lanes_, std::min(left, kPiece), done == Bytes(), left <= kPiece});
    }
  }
  next_lane_ = (next_lane_ + tasks) % lanes_;
}

}  // namespace fabsim

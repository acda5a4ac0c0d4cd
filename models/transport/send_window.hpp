#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

namespace fabsim {

// How many packets a sender may have unacknowledged. RDMA has no limit. TCP's behaves as CUBIC does at short
// round trips, and starts open, as on a connection that has been in use.
class SendWindow {
 public:
  SendWindow() = default;
  explicit SendWindow(std::int64_t most) : most_(static_cast<std::uint32_t>(most)) {
    resize(most_);
    threshold_ = most_;
  }

  bool isLimited() const { return most_ != kUnlimited; }
  std::uint32_t size() const { return size_; }

  // Assumed: one acknowledgement in 16 packets, or four to a small window.
  bool asksForAck(std::uint32_t sequence) const { return ((sequence + 1) & ack_mask_) == 0; }
  std::uint32_t ackSpacing() const { return ack_mask_ + 1; }

  void onAcknowledged(std::uint32_t packets) {
    credit_ += packets;
    const std::uint32_t cost = size_ < threshold_ ? 1 : size_;
    resize(size_ + credit_ / cost);
    credit_ %= cost;
  }
  void onLoss(std::uint32_t in_flight) {
    resize(std::min(size_, in_flight) * 7 / 10);
    threshold_ = size_;
  }
  void onTimeout(std::uint32_t in_flight) {
    onLoss(in_flight);
    resize(0);
  }

 private:
  static constexpr std::uint32_t kUnlimited = 0xFFFFFFFF;

  void resize(std::uint32_t size) {
    size_ = std::clamp(size, 2U, most_);
    ack_mask_ = std::bit_floor(std::clamp(size_ / 4, 1U, 16U)) - 1;
  }

  std::uint32_t size_ = kUnlimited, ack_mask_ = 15, most_ = kUnlimited;
  std::uint32_t threshold_ = 0, credit_ = 0;
};

}  // namespace fabsim

#pragma once

#include <algorithm>
#include <cstdint>

#include "models/link/packet.hpp"
#include "scenarios/scenario.hpp"

namespace fabsim {

// A switch's packet memory, counted in cells: a pool that all ports share, and a pool of headroom for what
// arrives after a pause.
class SharedBuffer {
 public:
  // What one ingress port holds of one lossless priority.
  struct Group {
    std::int32_t shared = 0;
    std::int32_t headroom = 0;
  };

  enum class Admission { Shared, Headroom, HeadroomFull, HeadroomPoolFull };

  SharedBuffer(const Switch& settings, int ports);

  std::int32_t cellsOf(const Packet& packet) const { return packet.unitsOf(cell_bytes_); }

  // Anything but `Shared` means that the peer must pause.
  Admission admit(Group& group, std::int32_t cells, bool pausing) {
    if (!pausing && group.shared + cells <= xoff() && cells <= shared_free_) {
      group.shared += cells;
      shared_free_ -= cells;
      notePeak();
      return Admission::Shared;
    }
    if (group.headroom + cells > headroom_) return Admission::HeadroomFull;
    if (cells > headroom_free_) return Admission::HeadroomPoolFull;
    group.headroom += cells;
    headroom_free_ -= cells;
    notePeak();
    return Admission::Headroom;
  }

  // Headroom empties first, so that it is whole again before the next pause.
  void release(Group& group, std::int32_t cells) {
    const std::int32_t of_headroom = std::min(cells, group.headroom);
    group.headroom -= of_headroom;
    headroom_free_ += of_headroom;
    group.shared -= cells - of_headroom;
    shared_free_ += cells - of_headroom;
  }

  bool mayResume(const Group& group) const {
    return group.headroom == 0 && group.shared <= std::max<std::int64_t>(0, xoff() - xon_offset_);
  }

  // Lossy traffic is limited by what its egress queue holds.
  bool hasRoomInQueue(std::int32_t queue_cells, std::int32_t cells) const {
    return cells <= shared_free_ && queue_cells + cells <= shareOfFree(lossy_alpha_);
  }

  // For packets that belong to no group.
  void take(std::int32_t cells) {
    shared_free_ -= cells;
    notePeak();
  }
  void giveBack(std::int32_t cells) { shared_free_ += cells; }

  Bytes bytesOf(std::int32_t cells) const { return Bytes(std::int64_t{cells} * cell_bytes_); }
  Bytes peak() const { return bytesOf(cells_ - least_free_); }

 private:
  static constexpr int kAlphaBits = 16;

  std::int64_t shareOfFree(std::int64_t alpha) const { return alpha * shared_free_ >> kAlphaBits; }
  std::int64_t xoff() const { return fixed_xoff_ + shareOfFree(alpha_); }
  void notePeak() { least_free_ = std::min(least_free_, shared_free_ + headroom_free_); }

  std::uint32_t cell_bytes_;
  std::int32_t cells_;
  std::int32_t least_free_;
  std::int32_t shared_free_ = 0;
  std::int32_t headroom_free_ = 0;
  std::int32_t headroom_ = 0;
  std::int32_t fixed_xoff_ = 0;  // zero under a dynamic threshold
  std::int32_t xon_offset_ = 0;
  std::int64_t alpha_ = 0;  // fixed point; zero under a fixed threshold
  std::int64_t lossy_alpha_;
};

}  // namespace fabsim

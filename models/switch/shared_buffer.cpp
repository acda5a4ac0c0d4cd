#include "models/switch/shared_buffer.hpp"

#include <cmath>
#include <limits>

namespace fabsim {

SharedBuffer::SharedBuffer(const Switch& settings, int ports)
    : cell_bytes_(static_cast<std::uint32_t>(settings.cell.count())),
      lossy_alpha_(std::llround(std::ldexp(settings.lossy_alpha, kAlphaBits))) {
  const auto whole_cells = [&](Bytes size) {
    constexpr std::int64_t kMost = std::numeric_limits<std::int32_t>::max() / 2;
    return static_cast<std::int32_t>(std::min(size / settings.cell, kMost));
  };
  const SwitchPfc& pfc = settings.pfc;
  least_free_ = cells_ = whole_cells(settings.buffer);
  headroom_ = whole_cells(pfc.headroom);
  if (pfc.priorities.any()) {
    const auto groups = ports * static_cast<std::int64_t>(pfc.priorities.count());
    const Bytes pool = pfc.headroom_pool.value_or(std::min(pfc.headroom * groups, settings.buffer / 2));
    headroom_free_ = std::min(whole_cells(pool), cells_);
  }
  shared_free_ = cells_ - headroom_free_;

  if (const auto* fixed = std::get_if<FixedThreshold>(&pfc.threshold)) {
    fixed_xoff_ = whole_cells(fixed->xoff);
    xon_offset_ = fixed_xoff_ - whole_cells(fixed->xon);
  } else {
    const auto& dynamic = std::get<DynamicThreshold>(pfc.threshold);
    alpha_ = std::llround(std::ldexp(dynamic.alpha, kAlphaBits));
    xon_offset_ = whole_cells(dynamic.xon_offset);
  }
}

}  // namespace fabsim

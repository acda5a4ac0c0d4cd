#pragma once

#include <cstdint>
#include <memory>

#include "scenarios/scenario.hpp"

namespace fabsim {

// One queue pair's reaction to congestion, made when the first notification arrives. It has no timers: each
// call first catches up with what has happened since the last.
class CongestionControl {
 public:
  virtual ~CongestionControl() = default;

  virtual void onNotification(Time now) = 0;
  virtual void onSent(Time now, std::uint32_t wire_bytes, std::uint32_t packets) = 0;

  // On the wire.
  virtual Rate rate(Time now) = 0;

  // What the rate soon returns to when notifications stop. It changes slowly.
  virtual Rate ceiling() const = 0;

  // When the rate may next rise with nothing sent.
  virtual Time nextIncrease() const = 0;
};

// The settings must outlive it.
std::unique_ptr<CongestionControl> makeDcqcn(const Dcqcn& settings, Rate line_rate, Time now);

}  // namespace fabsim

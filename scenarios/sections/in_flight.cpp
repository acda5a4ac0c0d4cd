#include <algorithm>

#include "scenarios/sections/switches.hpp"

namespace fabsim::input {

int largestMtu(const std::vector<Host>& hosts) {
  int mtu = 0;
  for (const Host& host : hosts) {
    for (const Nic& nic : host.nics) mtu = std::max(mtu, nic.mtu);
  }
  return mtu;
}

// The most that any mode takes at this speed.
Time fecRoundTrip(const Fabric& fabric, Rate speed) {
  if (fabric.fec == Fec::None) return {};
  const bool slow_codeword =
      speed == gigabitsPerSecond(25) || (speed > gigabitsPerSecond(40) && speed <= gigabitsPerSecond(50));
  return 2 * nanoseconds(slow_codeword ? 250 : 100);
}

Bytes arrivingAfterPause(const Fabric& fabric, Rate speed, Length cable, Time latency, int mtu) {
  constexpr Bytes kMostWireOverhead(102);
  const Time delay =
      2 * propagationDelay(cable) + fecRoundTrip(fabric, speed) + pauseResponse(fabric, speed) + latency;
  return 2 * (Bytes(roceMtu(mtu)) + kMostWireOverhead) + bytesIn(delay, speed);
}

Bytes inWholeCells(Bytes bytes, int mtu, Bytes cell) {
  constexpr Bytes kFrameOverhead(62);
  const Bytes frame = Bytes(roceMtu(mtu)) + kFrameOverhead;
  return Bytes(divideRoundingUp(bytes * (divideRoundingUp(frame, cell) * cell).count(), frame));
}

}  // namespace fabsim::input

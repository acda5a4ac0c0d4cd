#include "scenarios/fabric.hpp"

namespace fabsim {

// Linux, iboe_get_mtu.
int roceMtu(int interface_mtu) {
  constexpr int kReservedForHeaders = 96;
  int payload = 4096;
  while (payload > 256 && payload > interface_mtu - kReservedForHeaders) payload /= 2;
  return payload;
}

int packetPayload(FabricType type, int interface_mtu) {
  return type == FabricType::InfiniBand ? interface_mtu : roceMtu(interface_mtu);
}

Time allowedPauseResponse(Rate speed) {
  struct Allowance {
    int gigabits;
    int quanta;
  };
  // IEEE 802.3 annex 31B, as tabulated in SONiC's headroom script; 800G doubles 400G.
  constexpr std::array<Allowance, 7> kAllowances{
      {{25, 80}, {40, 118}, {50, 147}, {100, 394}, {200, 453}, {400, 905}, {800, 1810}}};
  constexpr Bytes kQuantum(64);
  for (const auto [gigabits, quanta] : kAllowances) {
    if (speed <= gigabitsPerSecond(gigabits)) return transferTime(kQuantum * quanta, speed);
  }
  // The time has not changed since 200G, so faster ports keep it.
  return transferTime(kQuantum * kAllowances.back().quanta, gigabitsPerSecond(kAllowances.back().gigabits));
}

Time pauseResponse(const Fabric& fabric, Rate speed) {
  return fabric.pause_response.value_or(allowedPauseResponse(speed) / 2);
}

}  // namespace fabsim

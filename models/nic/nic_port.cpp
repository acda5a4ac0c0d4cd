#include "models/nic/nic_port.hpp"

namespace fabsim {

NicPort::NicPort(NetworkDevice& host, std::uint32_t index, NicCard& card, const NicLink& link,
                 std::vector<Completion>& completions)
    : host_(host),
      card_(card),
      index_(index),
      uses_credits_(link.type == FabricType::InfiniBand),
      buffer_(link.layout, card.settings.cell),
      scheduler_(card.settings.scheduling),
      completions_(completions) {}

void NicPort::onTimer(Timer timer) {
  if (timer == Transmit) {
    transmit();
  } else if (timer == Store) {
    store();
  } else if (timer == Timeout) {
    checkDeadlines();
  } else {
    refreshPauses();
  }
}

}  // namespace fabsim

#include "scenarios/format/limits.hpp"
#include "scenarios/keys/keys.hpp"

namespace fabsim::input {

Key faultsKey() {
  const Key fault = each().map({
      linkSelectionKey().derived("nic applies"),
      linkMemberKey(),
      speedKey("speed", "The links slow down to this, instead of going down.").derived("none"),
      errorRateKey("The links get this bit error rate, instead of going down.").derived("none"),
      Key("nic", "Instead of link: this HOST:NIC stops emptying its receive buffers.")
          .text()
          .derived("link applies"),
      Key("at", "When it begins. Routes already avoid a link that is down at 0.")
          .quantity(Unit::Duration, "0", "60s")
          .byDefault("0"),
      Key("for", "How long it lasts.").quantity(Unit::Duration, "1us", "120s").derived("to the end"),
  });
  return Key("faults", "Failures, on each simulation's own clock.")
      .list(fault, 0, kMaxFaults)
      .derived("none");
}

}  // namespace fabsim::input

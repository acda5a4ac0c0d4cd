#pragma once

#include <cstdint>
#include <memory>

#include "models/link/drops.hpp"
#include "models/link/port.hpp"

namespace fabsim {

// A host or a switch, as cabling and accounting see it. Each port has an inbox for data and one for flow
// control.
class NetworkDevice : public NetworkProcess {
 public:
  NetworkDevice(std::uint32_t ports, std::uint32_t timers)
      : NetworkProcess(2 * ports, timers), port_count_(ports) {}

  std::uint32_t portCount() const { return port_count_; }
  static std::uint32_t dataInbox(std::uint32_t port) { return port; }
  std::uint32_t controlInbox(std::uint32_t port) const { return port_count_ + port; }

  virtual Port& port(std::uint32_t index) = 0;

  // Between runs: has it look at the port's queues again at `time`.
  virtual void revisit(std::uint32_t port, Time time) = 0;

  // What waits at the port: to leave a switch, or to reach a NIC's memory.
  virtual Bytes backlog(std::uint32_t port, Time now) = 0;

  DropLog& drops() { return *drops_; }

 private:
  std::uint32_t port_count_;
  std::unique_ptr<DropLog> drops_ = std::make_unique<DropLog>();  // away from what each packet reads
};

}  // namespace fabsim

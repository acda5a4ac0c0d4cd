#include "models/link/port.hpp"

#include <gtest/gtest.h>

#include "sim/engine.hpp"

namespace fabsim {
namespace {

// Acts once at time zero, and records what arrives.
class Probe final : public NetworkProcess {
 public:
  Probe() : NetworkProcess(2, 1) {}
  void onMessage(std::uint32_t inbox, const Packet& /*packet*/) { arrivals.emplace_back(inbox, now()); }
  void onTimer(std::uint32_t /*timer*/) const { action(); }

  std::function<void()> action;
  std::vector<std::pair<std::uint32_t, Time>> arrivals;

 private:
  void runUntil(Time end) override { dispatch(*this, end); }
};

class PortTest : public ::testing::Test {
 protected:
  PortTest() {
    engine.add(sender, 0);
    engine.add(receiver, 0);
    port.configure({gigabitsPerSecond(100), engine.wireTo(receiver, 0, nanoseconds(100)),
                    engine.wireTo(receiver, 1, nanoseconds(100)), nanoseconds(500), nanoseconds(900),
                    PrioritySet("00011000"), 0xFFFF});
  }

  // 512 bit times at 100G.
  static constexpr Time kQuantum{5120};

  sim::Engine<Packet> engine{1};
  Probe sender, receiver;
  Port port;
};

TEST_F(PortTest, APauseWaitsForTheFrameInProgressThenTravelsAndIsActedOn) {
  sender.action = [&] {
    Packet packet;
    packet.frame_bytes = 4158;
    port.transmit(sender, packet);
    port.pausePeer(sender, maskOf(4));
  };
  sender.setTimer(0, Time());
  engine.run([] { return true; });
  const Time frame(4178 * 80);
  const Time pause(84 * 80);
  const std::vector<std::pair<std::uint32_t, Time>> expected{{0, frame + nanoseconds(500)},
                                                             {1, frame + pause + nanoseconds(900)}};
  EXPECT_EQ(receiver.arrivals, expected);
  EXPECT_EQ(port.nextRefresh(), frame + pause + kQuantum * 0xFFFF / 2);
}

TEST_F(PortTest, APauseLastsItsQuanta) {
  port.obey(microseconds(1), {maskOf(4), 0xFFFF});
  const Time end = microseconds(1) + kQuantum * 0xFFFF;
  EXPECT_EQ(port.blocked(end - Time(1)), maskOf(4));
  EXPECT_EQ(port.blocked(end), 0);
  EXPECT_NEAR(toMicroseconds(port.blockedTime(milliseconds(1))), 335.5, 0.05);
}

TEST_F(PortTest, ZeroQuantaResumeOnePriorityAndLeaveTheOther) {
  port.obey(microseconds(1), {maskOf(3) | maskOf(4), 1000});
  port.obey(microseconds(2), {maskOf(4), 0});
  EXPECT_EQ(port.blocked(microseconds(2)), maskOf(3));
  port.obey(microseconds(3), {maskOf(3), 0});
  EXPECT_EQ(port.blockedTime(microseconds(9)), microseconds(2));
}

TEST_F(PortTest, APriorityWithoutPfcIsNotPaused) {
  port.obey(Time(), {maskOf(0), 1000});
  EXPECT_EQ(port.blocked(Time()), 0);
}

}  // namespace
}  // namespace fabsim

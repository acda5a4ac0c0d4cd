#include "sim/engine.hpp"

#include <gtest/gtest.h>

#include <atomic>
#include <deque>
#include <numeric>
#include <tuple>

namespace fabsim::sim {
namespace {

constexpr Time kDelay = nanoseconds(10);

// Passes each token on to one of two neighbours, and logs all that it sees.
class Relay final : public Process<int> {
 public:
  Relay() : Process(2, 1) {}

  void onMessage(std::uint32_t inbox, int hops_left) {
    log.emplace_back(now().count(), inbox, hops_left);
    if (hops_left == halt_at) halt();
    // The choice depends on the order of everything seen so far, so a change of order would spread.
    if (hops_left > 0) send(wires[log.size() % wires.size()], now() + kDelay, hops_left - 1);
  }
  void onTimer(std::uint32_t /*timer*/) {
    for (int i = 0; i < tokens; ++i) send(wires[0], now() + kDelay, hops - 1);
  }

  std::vector<Wire<int>> wires;
  std::vector<std::tuple<std::int64_t, std::uint32_t, int>> log;
  int tokens = 0;
  int hops = 0;
  int halt_at = -1;

 private:
  void runUntil(Time end) override { dispatch(*this, end); }
};

struct Ring {
  Ring(int count, int partitions) : engine(partitions), relays(count) {
    for (int i = 0; i < count; ++i)
      engine.add(relays[i], i * partitions / count, i % 2 == 0 ? Side::Even : Side::Odd);
    for (int i = 0; i < count; ++i) {
      relays[i].wires = {engine.wireTo(relays[(i + 1) % count], 0, kDelay),
                         engine.wireTo(relays[(i + 5) % count], 1, kDelay)};
    }
  }
  void start(int relay, Time time, int tokens, int hops) {
    relays[relay].tokens = tokens;
    relays[relay].hops = hops;
    relays[relay].setTimer(0, time);
  }
  Ending run() {
    return engine.run([] { return true; });
  }

  Engine<int> engine;
  std::deque<Relay> relays;
};

TEST(Engine, EachHopTakesItsWiresDelay) {
  Ring ring(8, 2);
  ring.start(0, microseconds(5), 1, 100);
  EXPECT_EQ(ring.run(), Ending::NothingLeft);
  std::int64_t last = 0;
  for (const Relay& relay : ring.relays) {
    for (const auto& entry : relay.log) last = std::max(last, std::get<0>(entry));
  }
  EXPECT_EQ(Time(last), microseconds(5) + 100 * kDelay);
  EXPECT_EQ(ring.engine.events(), 101);
}

TEST(Engine, PartitionsAndThreadsChangeNoOrder) {
  const auto logs_with = [](int threads) {
    Ring ring(64, threads);
    for (int i = 0; i < 64; ++i) ring.start(i, nanoseconds(i % 3), 20, 40);
    forEachRun(1, threads, [&](std::size_t) { ring.run(); });
    std::vector<decltype(Relay::log)> logs;
    logs.reserve(ring.relays.size());
    for (const Relay& relay : ring.relays) logs.push_back(relay.log);
    return logs;
  };
  const auto alone = logs_with(1);
  for (const int threads : {2, 3, 8}) EXPECT_EQ(logs_with(threads), alone) << threads;
}

TEST(Engine, AProcessHasEveryStageOfPrefetchingInOrderBeforeEachTurn) {
  struct Staged final : Process<int> {
    Staged() : Process(1, 1) {}
    void onMessage(std::uint32_t /*inbox*/, int /*message*/) {}
    void onTimer(std::uint32_t /*timer*/) { log.push_back(kPrefetchStages); }
    void prefetch(int stage, Time /*end*/) override { log.push_back(stage); }
    void runUntil(Time end) override { dispatch(*this, end); }

    std::vector<int> log;
  };
  std::vector<int> expected(kPrefetchStages + 1);
  std::iota(expected.begin(), expected.end(), 0);
  for (const int count : {1, 3, 20}) {
    Engine<int> engine(1);
    engine.prefetchInStages();
    std::deque<Staged> processes(count);
    for (Staged& process : processes) {
      engine.add(process, 0);
      process.setTimer(0, kDelay);
    }
    engine.run([] { return true; });
    for (const Staged& process : processes) EXPECT_EQ(process.log, expected);
  }
}

TEST(Engine, LeapfrogChangesNoOrderAndNoEnding) {
  int looks = 0;
  const auto logs_with = [&](int threads, Time leapfrog) {
    Ring ring(64, threads);
    ring.engine.allowLeapfrog(leapfrog);
    for (int i = 0; i < 64; ++i) ring.start(i, microseconds(10) + nanoseconds(i % 7), 20, 100);
    looks = 0;
    forEachRun(1, threads, [&](std::size_t) {
      const Time until = microseconds(10) + kDelay * 50 + nanoseconds(3);
      EXPECT_EQ(ring.engine.run([&] { return ++looks > 0; }, until), Ending::Reached);
      for (const Relay& relay : ring.relays) EXPECT_LT(relay.now(), until);
      ring.run();
    });
    EXPECT_NEAR(toMicroseconds(ring.engine.now()), 11.01, 0.01);
    std::vector<decltype(Relay::log)> logs;
    logs.reserve(ring.relays.size());
    for (const Relay& relay : ring.relays) logs.push_back(relay.log);
    return logs;
  };
  const auto plain = logs_with(1, Time());
  EXPECT_GT(looks, 50);
  for (const int threads : {1, 3}) {
    EXPECT_EQ(logs_with(threads, kDelay * 7), plain) << threads;
    EXPECT_LT(looks, 20);
  }
}

TEST(Engine, AHaltLeavesMessagesBetweenPartitionsInFlight) {
  Ring ring(2, 2);
  ring.start(0, Time(), 3, 50);
  for (Relay& relay : ring.relays) relay.halt_at = 40;
  EXPECT_EQ(ring.run(), Ending::Halted);
  int in_flight = 0;
  for (const Relay& relay : ring.relays)
    relay.forEachInFlight([&](int hops_left) { in_flight += hops_left == 39; });
  EXPECT_EQ(in_flight, 3);
}

TEST(Engine, EndsAtTheHorizon) {
  Ring ring(2, 1);
  ring.start(0, kHorizon - 5 * kDelay, 1, 50);
  EXPECT_EQ(ring.run(), Ending::Horizon);
  EXPECT_EQ(ring.engine.events(), 5);
}

TEST(Engine, RefusesAWireWithoutDelay) {
  Ring ring(2, 1);
  EXPECT_THROW(ring.engine.wireTo(ring.relays[0], 0, Time()), std::invalid_argument);
}

TEST(ForEachRun, RunsEachOnceAndPassesExceptionsOn) {
  std::vector<std::atomic<int>> calls(50);
  forEachRun(calls.size(), 4, [&](std::size_t i) { ++calls[i]; });
  for (const auto& count : calls) EXPECT_EQ(count, 1);
  EXPECT_THROW(forEachRun(3, 2, [](std::size_t) { throw std::domain_error("from a run"); }),
               std::domain_error);
}

}  // namespace
}  // namespace fabsim::sim

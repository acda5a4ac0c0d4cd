#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <utility>
#include <vector>

#include "sim/parallel.hpp"
#include "sim/process.hpp"

namespace fabsim::sim {

enum class Ending { Stopped, Reached, Halted, NothingLeft, Horizon };

// Conservative simulation in windows. A window starts at the earliest event and lasts the least delay of any
// wire, so no process can affect another inside it: each runs through it alone, with its state in cache, and
// partitions run side by side. Windows do not depend on the partitions, so neither does the state after one.
//
// Where every wire joins two sides, these can leapfrog: each runs a window beyond the other, and so through
// two for each time that its state is fetched. Events and their order stay the same.
template <class Message>
class Engine {
 public:
  explicit Engine(int partitions) : partitions_(partitions) {
    for (std::uint32_t i = 0; i < partitions_.size(); ++i) {
      partitions_[i].index = static_cast<std::uint16_t>(i);
      for (auto& outboxes : partitions_[i].outboxes) outboxes.resize(partitions_.size());
    }
  }

  // The process must outlive the engine's runs.
  void add(Process<Message>& process, int partition, Side side = Side::Even) {
    Partition<Message>& home = partitions_[partition];
    if (home.processes.size() == kMaxSlots) throw std::length_error("too many processes in a partition");
    process.partition_ = &home;
    process.place_ = static_cast<std::uint32_t>(home.processes.size());
    home.processes.push_back(&process);
    home.sides.push_back(side);
  }

  // Only if no wire joins two processes of one side. `keep_going` is then called less often in busy
  // stretches: after at most this span, and at most 3% of the time so far.
  void allowLeapfrog(Time longest) { longest_leapfrog_ = longest; }

  // Worth its cost only where the processes do not fit the cache.
  void prefetchInStages() { prefetches_in_stages_ = true; }

  // No message may cross the wire in less than `least_delay`.
  Wire<Message> wireTo(Process<Message>& process, std::uint32_t inbox, Time least_delay) {
    if (least_delay <= Time()) throw std::invalid_argument("a wire must take time");
    window_ = std::min(window_, least_delay);
    return {&process.inboxes_[inbox], process.partition_->index};
  }

  // Runs while `keep_going()`, which is called between windows and may read any process. At `until` it
  // returns with every earlier event handled, and the caller may change processes and set their timers.
  template <class KeepGoing>
  Ending run(KeepGoing keep_going, Time until = kNever) {
    for (auto& partition : partitions_) {
      partition.queue = EventQueue(static_cast<std::uint32_t>(partition.processes.size()));
      for (auto* process : partition.processes)
        partition.queue.set(process->place_, process->queue_.nextTime());
    }
    const Ending ending = runWindows(keep_going, until);
    parity_ ^= 1;
    for (auto& partition : partitions_) collectRemoteMessages(partition);
    return ending;
  }

  // The end of the last window.
  Time now() const { return now_; }
  std::uint64_t events() const { return events_; }

  // Those of the busiest partition in each window, which no number of threads can run sooner.
  std::uint64_t serialEvents() const { return serial_events_; }

 private:
  // With less work than this, handing a window to other threads costs more than it saves.
  static constexpr std::uint64_t kEventsWorthSharing = 256;
  static constexpr std::uint64_t kEventsWorthLeapfrog = 128;
  static constexpr std::int64_t kMostWindowsAtOnce = 32;

  struct Turn {
    Time end;
    Time others_end;           // up to which those that it sends to have run
    std::optional<Side> side;  // absent: both
  };

  template <class KeepGoing>
  Ending runWindows(KeepGoing& keep_going, Time until) {
    recent_events_ = 0;
    while (keep_going()) {
      Time start = kNever;
      for (const auto& partition : partitions_) {
        start = std::min({start, partition.queue.nextTime(), partition.earliest_remote});
      }
      if (until < kHorizon && start >= until) {
        now_ = until;
        return Ending::Reached;
      }
      if (start >= kHorizon) return start == kNever ? Ending::NothingLeft : Ending::Horizon;
      const Time span = std::min({start / 32, longest_leapfrog_, until - start});
      if (recent_events_ >= kEventsWorthLeapfrog && span >= window_ * 3) {
        leapfrog(start, std::min(span / window_, kMostWindowsAtOnce));
      } else {
        now_ = std::min(start + window_, until);
        runPartitions({now_, now_, std::nullopt});
      }
      for (const auto& partition : partitions_) {
        if (partition.halted) return Ending::Halted;
      }
    }
    return Ending::Stopped;
  }

  void leapfrog(Time start, std::int64_t windows) {
    const Time end = start + window_ * windows;
    for (std::int64_t i = 0; i <= windows; ++i) {
      runPartitions({std::min(start + window_ * (i + 1), end), start + window_ * i,
                     i % 2 == 0 ? Side::Even : Side::Odd});
    }
    // A run that has ended meanwhile must not seem longer for it.
    for (const auto& partition : partitions_) now_ = std::max(now_, partition.latest_event + window_);
    now_ = std::min(now_, end);
  }

  void runPartitions(const Turn& turn) {
    parity_ ^= 1;
    if (partitions_.size() > 1 && recent_events_ >= kEventsWorthSharing) {
      forEachPinned(partitions_.size(), [this, &turn](std::size_t i) { runTurn(partitions_[i], turn); });
    } else {
      for (auto& partition : partitions_) runTurn(partition, turn);
    }
    std::uint64_t events = 0;
    std::uint64_t most = 0;
    for (auto& partition : partitions_) {
      events += partition.events;
      most = std::max(most, std::exchange(partition.events, 0));
    }
    recent_events_ = (recent_events_ + events) / 2;
    events_ += events;
    serial_events_ += most;
  }

  // Processes go in the order in which they lie in memory, and each is fetched while those before it run.
  void runTurn(Partition<Message>& partition, const Turn& turn) {
    partition.earliest_arrival = turn.others_end;
    collectRemoteMessages(partition);
    std::vector<Process<Message>*>& due = partition.due;
    due.clear();
    partition.queue.forEachBefore(turn.end, [&](std::uint32_t place) {
      if (!turn.side || partition.sides[place] == *turn.side) due.push_back(partition.processes[place]);
    });
    for (std::ptrdiff_t i = -kPrefetchStages - 1; prefetches_in_stages_ && i < 0; ++i)
      prefetchAfter(due, i, turn.end);
    for (std::size_t i = 0; i < due.size(); ++i) {
      if (prefetches_in_stages_) prefetchAfter(due, static_cast<std::ptrdiff_t>(i), turn.end);
      due[i]->runUntil(turn.end);
      partition.latest_event = std::max(partition.latest_event, due[i]->now_);
      partition.queue.set(due[i]->place_, due[i]->queue_.nextTime());
    }
  }

  // Each process is a stage further than the one after it, and has had its last just before it runs.
  static void prefetchAfter(const std::vector<Process<Message>*>& due, std::ptrdiff_t running, Time end) {
    constexpr std::size_t kFirstLines = 5;
    for (int stage = kPrefetchStages - 1; stage >= -1; --stage) {
      const std::ptrdiff_t i = running + kPrefetchStages - stage;
      if (i < 0 || i >= std::ssize(due)) continue;
      if (stage == 0) due[i]->queue_.prefetch();
      stage < 0 ? prefetchLines(due[i], kFirstLines) : due[i]->prefetch(stage, end);
    }
  }

  void collectRemoteMessages(Partition<Message>& partition) {
    constexpr std::size_t kAhead = 8;
    partition.filling = partition.outboxes[parity_].data();
    partition.earliest_remote = kNever;
    for (auto& sender : partitions_) {
      auto& messages = sender.outboxes[parity_ ^ 1][partition.index].messages;
      for (std::size_t i = 0; i < messages.size(); ++i) {
        if (i + 2 * kAhead < messages.size()) prefetchLine(messages[i + 2 * kAhead].wire.to);
        if (i + kAhead < messages.size()) Process<Message>::prefetchToAccept(*messages[i + kAhead].wire.to);
        Process<Message>::accept(*messages[i].wire.to, messages[i].time, messages[i].message);
      }
      messages.clear();
    }
  }

  std::vector<Partition<Message>> partitions_;
  // Capped, so that `keep_going` is still asked when there are no wires.
  Time window_ = microseconds(100);
  Time longest_leapfrog_;
  bool prefetches_in_stages_ = false;
  Time now_;
  std::uint64_t recent_events_ = 0;  // in a window
  std::uint64_t events_ = 0, serial_events_ = 0;
  std::size_t parity_ = 0;
};

}  // namespace fabsim::sim

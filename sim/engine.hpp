#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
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
  void add(Process<Message>& process, int partition) {
    Partition<Message>& home = partitions_[partition];
    if (home.processes.size() == kMaxSlots) throw std::length_error("too many processes in a partition");
    process.partition_ = &home;
    process.place_ = static_cast<std::uint32_t>(home.processes.size());
    home.processes.push_back(&process);
  }

  // No message may cross the wire in less than `least_delay`.
  Wire<Message> wireTo(Process<Message>& process, std::uint32_t inbox, Time least_delay) {
    if (least_delay <= Time()) throw std::invalid_argument("a wire must take time");
    window_ = std::min(window_, least_delay);
    return {&process, static_cast<std::uint16_t>(inbox), process.partition_->index};
  }

  // Runs while `keep_going()`, which is called between windows and may read any process. At `until` it
  // returns with every earlier event handled, and the caller may change processes and set their timers.
  template <class KeepGoing>
  Ending run(KeepGoing keep_going, Time until = kNever) {
    for (auto& partition : partitions_) {
      partition.agenda = Agenda(static_cast<std::uint32_t>(partition.processes.size()));
      for (auto* process : partition.processes)
        partition.agenda.set(process->place_, process->agenda_.nextTime());
    }
    const Ending ending = runWindows(keep_going, until);
    parity_ ^= 1;
    for (auto& partition : partitions_) collectLetters(partition);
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

  template <class KeepGoing>
  Ending runWindows(KeepGoing& keep_going, Time until) {
    const std::function<void(std::size_t)> run_partition = [this](std::size_t i) {
      runWindow(partitions_[i]);
    };
    std::uint64_t recent_events = 0;
    while (keep_going()) {
      Time start = kNever;
      for (const auto& partition : partitions_) {
        start = std::min({start, partition.agenda.nextTime(), partition.earliest_letter});
      }
      if (until < kHorizon && start >= until) {
        now_ = until;
        return Ending::Reached;
      }
      if (start >= kHorizon) return start == kNever ? Ending::NothingLeft : Ending::Horizon;
      now_ = std::min(start + window_, until);
      parity_ ^= 1;
      if (partitions_.size() > 1 && recent_events >= kEventsWorthSharing) {
        forEachPinned(partitions_.size(), run_partition);
      } else {
        for (auto& partition : partitions_) runWindow(partition);
      }
      std::uint64_t events = 0;
      std::uint64_t most = 0;
      bool halted = false;
      for (auto& partition : partitions_) {
        events += partition.events;
        most = std::max(most, std::exchange(partition.events, 0));
        halted |= partition.halted;
      }
      recent_events = (recent_events + events) / 2;
      events_ += events;
      serial_events_ += most;
      if (halted) return Ending::Halted;
    }
    return Ending::Stopped;
  }

  void runWindow(Partition<Message>& partition) {
    const Time end = partition.window_end = now_;
    collectLetters(partition);
    while (partition.agenda.nextTime() < end) {
      const std::uint32_t place = partition.agenda.nextSlot();
      Process<Message>& process = *partition.processes[place];
      process.runUntil(end);
      partition.agenda.set(place, process.agenda_.nextTime());
    }
  }

  void collectLetters(Partition<Message>& partition) {
    partition.filling = partition.outboxes[parity_].data();
    partition.earliest_letter = kNever;
    for (auto& sender : partitions_) {
      auto& letters = sender.outboxes[parity_ ^ 1][partition.index].letters;
      for (const auto& letter : letters)
        letter.wire.to->accept(letter.wire.inbox, letter.time, letter.message);
      letters.clear();
    }
  }

  std::vector<Partition<Message>> partitions_;
  // Capped, so that `keep_going` is still asked when there are no wires.
  Time window_ = microseconds(100);
  Time now_;
  std::uint64_t events_ = 0, serial_events_ = 0;
  std::size_t parity_ = 0;
};

}  // namespace fabsim::sim

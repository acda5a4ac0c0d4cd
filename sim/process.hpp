#pragma once

#include <array>
#include <cassert>
#include <cstdint>
#include <span>
#include <vector>

#include "sim/agenda.hpp"
#include "sim/fifo.hpp"

namespace fabsim::sim {

inline constexpr std::size_t kCacheLine = 64;

template <class Message>
class Process;

template <class Message>
class Engine;

// The only way from one process to another. One sender uses it, with arrival times that never decrease.
template <class Message>
struct Wire {
  Process<Message>* to = nullptr;
  std::uint16_t inbox = 0;
  std::uint16_t partition = 0;
};

// The processes that one thread runs during a window.
template <class Message>
struct alignas(kCacheLine) Partition {
  struct Letter {
    Wire<Message> wire;
    Time time;
    Message message;
  };
  struct alignas(kCacheLine) Outbox {
    std::vector<Letter> letters;
  };

  std::uint16_t index = 0;
  Agenda agenda;  // a slot for each process
  std::vector<Process<Message>*> processes;
  Time window_end;
  Time earliest_letter = kNever;
  std::uint64_t events = 0;  // in this window
  bool halted = false;
  // By parity of the window, then by receiver: one set fills while the receivers empty the other.
  std::array<std::vector<Outbox>, 2> outboxes;
  Outbox* filling = nullptr;
};

// An indivisible part of a simulation, with its own clock, inboxes and timers. Its events are ordered by
// time, then inbox, then timer, which depends on nothing outside it: that is why threads cannot change a
// result.
template <class Message>
class alignas(kCacheLine) Process {
 public:
  Process(std::uint32_t inboxes, std::uint32_t timers)
      : first_timer_(inboxes), agenda_(inboxes + timers), inboxes_(inboxes) {}
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  virtual ~Process() = default;

  Time now() const { return now_; }

  // Replaces the timer's time; kNever stops it. A timer stops when it fires.
  void setTimer(std::uint32_t timer, Time time) {
    assert(time >= now_);
    const std::uint32_t slot = first_timer_ + timer;
    if (slot == firing_) firing_ = kNoSlot;
    agenda_.set(slot, time);
  }

  void send(const Wire<Message>& wire, Time arrival, const Message& message) {
    Partition<Message>& home = *partition_;
    assert(arrival >= home.window_end && wire.to != this);
    if (wire.partition == home.index) {
      wire.to->accept(wire.inbox, arrival, message);
    } else {
      home.filling[wire.partition].letters.push_back({wire, arrival, message});
      home.earliest_letter = std::min(home.earliest_letter, arrival);
    }
  }

  // Ends the run after the present window.
  void halt() { partition_->halted = true; }

  // Between runs: the messages on their way here.
  template <class Visit>
  void forEachInFlight(Visit visit, std::uint32_t first_inbox = 0) const {
    for (const auto& inbox : std::span(inboxes_).subspan(first_inbox)) {
      for (std::uint32_t i = 0; i < inbox.size(); ++i) visit(inbox[i].message);
    }
  }

 protected:
  // For `runUntil`: calls self.onMessage(inbox, message) and self.onTimer(timer) without virtual dispatch.
  template <class Self>
  void dispatch(Self& self, Time end) {
    std::uint64_t events = 0;
    for (; agenda_.nextTime() < end; ++events) {
      now_ = agenda_.nextTime();
      const std::uint32_t slot = agenda_.nextSlot();
      if (slot < first_timer_) {
        Fifo<Arrival>& inbox = inboxes_[slot];
        const Message& message = inbox.pop().message;
        agenda_.set(slot, inbox.empty() ? kNever : inbox.front().time);
        self.onMessage(slot, message);
      } else {
        // Most timers set themselves again, which saves clearing them.
        firing_ = slot;
        self.onTimer(slot - first_timer_);
        if (firing_ == slot) agenda_.set(slot, kNever);
      }
    }
    partition_->events += events;
  }

 private:
  friend class Engine<Message>;
  static constexpr std::uint32_t kNoSlot = kMaxSlots;

  struct Arrival {
    Time time;
    Message message;
  };

  // Handles every event before `end`.
  virtual void runUntil(Time end) = 0;

  void accept(std::uint32_t slot, Time time, const Message& message) {
    Fifo<Arrival>& inbox = inboxes_[slot];
    assert(inbox.empty() || inbox[inbox.size() - 1].time <= time);
    const bool was_empty = inbox.empty();
    Arrival& arrival = inbox.append();
    arrival.time = time;
    arrival.message = message;
    if (was_empty && agenda_.bringForward(slot, time)) partition_->agenda.bringForward(place_, time);
  }

  Time now_;
  Partition<Message>* partition_ = nullptr;
  std::uint32_t place_ = 0;
  std::uint32_t first_timer_;
  std::uint32_t firing_ = kNoSlot;
  Agenda agenda_;
  std::vector<Fifo<Arrival>> inboxes_;
};

}  // namespace fabsim::sim

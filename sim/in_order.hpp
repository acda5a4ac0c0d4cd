#pragma once

#include <functional>
#include <mutex>
#include <vector>

namespace fabsim::sim {

// Hands on items that finish in any order and on any thread, each once all before it have, one at a time.
class InOrder {
 public:
  InOrder(std::size_t count, std::function<void(std::size_t)> hand_on)
      : finished_(count), hand_on_(std::move(hand_on)) {}

  void finish(std::size_t item) {
    const std::scoped_lock lock(mutex_);
    finished_[item] = true;
    while (next_ < finished_.size() && finished_[next_]) hand_on_(next_++);
  }

 private:
  std::mutex mutex_;
  std::vector<bool> finished_;
  std::size_t next_ = 0;
  std::function<void(std::size_t)> hand_on_;
};

}  // namespace fabsim::sim

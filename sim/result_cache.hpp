#pragma once

#include <exception>
#include <map>
#include <mutex>
#include <optional>
#include <stdexcept>

#include "sim/parallel.hpp"

namespace fabsim {

// Results that are worked out once, by the first thread to ask. A key holds all that its result depends on.
template <class Key, class Result>
class ResultCache {
 public:
  // If `work` refuses its input, with a runtime_error, that is remembered too, and thrown again.
  template <class Work>
  const Result& get(const Key& key, const Work& work) {
    std::unique_lock lock(mutex_);
    Entry& entry = entries_[key];
    lock.unlock();
    entry.shared.doOnce([&] {
      try {
        entry.result.emplace(work());
      } catch (const std::runtime_error&) {
        entry.refusal = std::current_exception();
      }
    });
    if (!entry.result) std::rethrow_exception(entry.refusal);
    return *entry.result;
  }

  bool contains(const Key& key) {
    const std::scoped_lock lock(mutex_);
    return entries_.contains(key);
  }

 private:
  struct Entry {
    sim::SharedWork shared;
    std::optional<Result> result;
    std::exception_ptr refusal;
  };

  std::mutex mutex_;
  std::map<Key, Entry> entries_;
};

}  // namespace fabsim

#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include "sim/units.hpp"

namespace fabsim {

struct Progress {
  std::size_t finished = 0;  // simulations
  std::size_t total = 0;
  Time clock;  // of the one that reports
};

enum class Fidelity { Auto, Packet, Fast };

// How far from `packet`'s a time may be, as a share of it.
constexpr double toleranceOf(Fidelity fidelity) {
  return fidelity == Fidelity::Packet ? 0 : fidelity == Fidelity::Auto ? 0.03 : 0.1;
}

struct RunOptions {
  Fidelity fidelity = Fidelity::Packet;
  double cheap_seconds = 0.05;  // an iteration that is estimated to cost less is simulated packet by packet
  std::uint64_t budget =
      16'000'000;  // events of one of `auto`'s simulations, after which a larger error will do
  int threads = 1;
  std::optional<int> partitions;  // of each simulation; absent: as many as pay
  bool every_iteration = false;   // instead of stopping once the period is steady
  bool port_counters = false;
  std::optional<Time> sample_interval;
  bool survey = false;
  const std::atomic<bool>* interrupt = nullptr;
  std::function<void(const Progress&)> on_progress;    // called often, from any of the threads
  std::function<void(const std::string&)> on_warning;  // before a run that may take long
  std::optional<Bytes> memory;                         // a size that needs more is refused
};

}  // namespace fabsim

#pragma once

#include "models/run/run.hpp"

namespace fabsim {

// Unwinds work that has no use for the runs that an interrupt left unfinished.
struct RunInterrupted : std::exception {};

// Runs the variants of a scenario side by side. It shares out the threads, runs only the seeds that matter,
// reports progress, stops at an interrupt, and counts what was spent.
class Evaluator {
 public:
  // Each variant at each size on each seed.
  struct Batch {
    std::vector<bool> seed_matters;  // by variant, as far as it is known without a run
    std::size_t sizes = 1, seeds = 1;
  };

  // One of those, by its indices.
  struct Item {
    std::size_t variant = 0, size = 0, seed = 0;
    int threads = 1;  // its share
  };

  // Returns whether the run used its seed. It is called from several threads.
  using Simulate = std::function<bool(const Item&)>;

  // A variant's size has all the seeds that it needs: the first alone, unless they matter.
  using OnDone = std::function<void(std::size_t variant, std::size_t size, bool seed_matters)>;

  explicit Evaluator(RunOptions options) : options_(std::move(options)) {}

  // Starts the items size by size. `on_done` is called in that order, one call at a time, until an interrupt.
  void evaluate(const Batch& batch, const Simulate& simulate, const OnDone& on_done = {});

  // The same for variants that bring their own sizes and seed.
  void forEach(std::size_t variants, const std::function<void(const Item&)>& simulate,
               const std::function<void(std::size_t variant)>& on_done = {});

  // Of one item, which reports its progress as that of the batch.
  RunOptions optionsOfItem(Fidelity fidelity, int threads) const;

  // Every size of the cluster's first job. It counts as spent.
  RunResult run(const Cluster& cluster, Fidelity fidelity, int threads = 1);

  bool interrupted() const { return options_.interrupt != nullptr && *options_.interrupt; }
  void throwIfInterrupted() const {
    if (interrupted()) throw RunInterrupted();
  }
  int runs() const { return runs_; }

  // Of one core, from the events and not from a clock, so that a budget goes equally far on any machine.
  double secondsSpent() const;

 private:
  RunOptions options_;
  std::atomic<std::size_t> finished_ = 0, total_ = 0;
  std::atomic<std::uint64_t> events_ = 0;
  std::atomic<int> runs_ = 0;
};

}  // namespace fabsim

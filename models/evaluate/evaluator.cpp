#include "models/evaluate/evaluator.hpp"

#include <algorithm>
#include <mutex>

#include "models/workload/effort.hpp"
#include "sim/in_order.hpp"
#include "sim/parallel.hpp"

namespace fabsim {

void Evaluator::evaluate(const Batch& batch, const Simulate& simulate, const OnDone& on_done) {
  struct Pending {
    bool seed_matters;
    std::size_t seeds_left;
  };
  const std::size_t variants = batch.seed_matters.size();
  std::vector<Pending> pending;  // by size, and then by variant
  std::vector<Item> items;
  for (std::size_t size = 0; size < batch.sizes; ++size) {
    for (std::size_t variant = 0; variant < variants; ++variant) {
      const std::size_t seeds = batch.seed_matters[variant] ? batch.seeds : 1;
      pending.push_back({batch.seed_matters[variant], seeds});
      for (std::size_t seed = 0; seed < seeds; ++seed) items.push_back({variant, size, seed});
    }
  }
  if (items.empty()) return;
  total_ += items.size();
  // The largest size takes most of the time, so the threads are shared among the items of one size.
  const int threads = std::max(1, options_.threads / static_cast<int>(items.size() / batch.sizes));

  std::mutex one_at_a_time;
  sim::InOrder in_order(pending.size(), [&](std::size_t i) {
    if (on_done) on_done(i % variants, i / variants, pending[i].seed_matters);
  });
  // True if this run is the first to show that the seed matters, so that the others are needed too.
  const auto run_item = [&](Item item) {
    if (interrupted()) return false;
    item.threads = threads;
    const bool used_seed = simulate(item);
    if (interrupted()) return false;
    ++finished_;
    const std::scoped_lock lock(one_at_a_time);
    Pending& own = pending[item.size * variants + item.variant];
    const bool needs_others = used_seed && !own.seed_matters;
    if (needs_others) own = {true, batch.seeds};
    if (--own.seeds_left == 0) in_order.finish(item.size * variants + item.variant);
    return needs_others;
  };
  sim::forEachRun(items.size(), options_.threads, [&](std::size_t i) {
    if (!run_item(items[i])) return;
    total_ += batch.seeds - 1;
    sim::forEachRun(batch.seeds - 1, threads, [&](std::size_t other) {
      run_item({items[i].variant, items[i].size, other + 1});
    });
  });
}

void Evaluator::forEach(std::size_t variants, const std::function<void(const Item&)>& simulate,
                        const std::function<void(std::size_t)>& on_done) {
  evaluate(
      {std::vector<bool>(variants)},
      [&](const Item& item) {
        simulate(item);
        return false;
      },
      [&](std::size_t variant, std::size_t /*size*/, bool /*seed_matters*/) {
        if (on_done) on_done(variant);
      });
}

RunOptions Evaluator::optionsOfItem(Fidelity fidelity, int threads) const {
  RunOptions options = options_;
  options.fidelity = fidelity;
  options.threads = threads;
  if (options_.on_progress) {
    options.on_progress = [this](const Progress& progress) {
      options_.on_progress({finished_, total_, progress.clock});
    };
  }
  return options;
}

RunResult Evaluator::run(const Cluster& cluster, Fidelity fidelity, int threads) {
  RunResult result = fabsim::run(cluster, optionsOfItem(fidelity, threads));
  events_ += result.events;
  ++runs_;
  return result;
}

double Evaluator::secondsSpent() const { return secondsOfEvents(static_cast<double>(events_)); }

}  // namespace fabsim

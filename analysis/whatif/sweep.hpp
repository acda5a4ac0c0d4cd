#pragma once

#include <cstdio>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "models/evaluate/evaluator.hpp"
#include "scenarios/variants/fixed_scenario.hpp"

// docs/reference/commands.md describes it.
namespace fabsim::whatif {

struct Axis {
  std::string key;
  std::vector<std::string> values;  // as for --set
};

// Every combination of some keys' values. The last key varies fastest.
class Grid {
 public:
  static constexpr std::size_t kMostCases = 100'000;

  // Each is KEY=V1,V2,... where a value may be a range of whole numbers, 1..8. Throws InputError.
  explicit Grid(const std::vector<std::string>& flags);

  const std::vector<Axis>& axes() const { return axes_; }
  std::size_t size() const { return size_; }
  std::vector<std::string> valuesOf(std::size_t index) const;
  Settings settingsOf(std::size_t index) const;

 private:
  std::vector<Axis> axes_;
  std::size_t size_ = 1;
};

// Hands in the line of a finished case, or an empty one at first, and gets the next case if any is left. It
// is called from several threads.
using Exchange = std::function<std::optional<std::size_t>(const std::string& finished)>;

class Sweep {
 public:
  // `changes` apply to every case. Throws InputError for an unknown key, or if no case is valid.
  Sweep(FixedScenario baseline, Settings changes, Grid grid, RunOptions options);

  const Grid& grid() const { return grid_; }
  bool ofSteps() const { return of_steps_; }

  // Of everything that decides the results.
  std::string fingerprint() const;

  // Runs cases on all its threads until `exchange` has no more. `expected` only sets how threads are shared.
  void work(const Exchange& exchange, std::size_t expected) const;

 private:
  Variant variantOf(std::size_t index) const;

  // One line of JSON. Whatever goes wrong is part of it. Empty if it was interrupted.
  std::string runCase(Evaluator& evaluator, std::size_t index, int threads) const;

  FixedScenario baseline_;
  Settings changes_;
  Grid grid_;
  RunOptions options_;
  KeyValues baseline_values_, first_valid_;
  bool of_steps_ = false;
};

// Deals out a sweep's cases, and puts each result on disk as it comes in, so that a killed sweep can go on.
// Everything here throws InputError.
class Journal {
 public:
  // Takes over the results of an earlier attempt. Refuses any other file, and one that is in use.
  Journal(std::filesystem::path file, const std::string& fingerprint, std::size_t cases);

  // As whatif::Exchange, but one call at a time.
  std::optional<std::size_t> exchange(const std::string& finished);

  std::size_t finished() const { return finished_; }

  // A line for each case, once all are in.
  const std::vector<std::string>& results() const { return results_; }

  // Once the results are saved elsewhere. It stays if a case met an error that another attempt may not.
  void discard();

 private:
  void readEarlier(const std::string& header);
  void append(const std::string& text);

  std::filesystem::path path_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  std::vector<std::string> results_;
  std::size_t next_ = 0, finished_ = 0;
  bool worth_another_attempt_ = false;
};

}  // namespace fabsim::whatif

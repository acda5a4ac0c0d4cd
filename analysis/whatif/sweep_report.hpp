#pragma once

#include <memory>
#include <nlohmann/json_fwd.hpp>

#include "analysis/whatif/sweep.hpp"

namespace fabsim::whatif {

// The lines of the table or the CSV, case by case.
class SweepRows {
 public:
  enum class Form { Table, Csv };

  SweepRows(const Grid& grid, Form form, bool of_steps);

  std::string heading() const;

  // From Sweep::runCase's line.
  std::string of(const std::string& finished) const;

 private:
  std::string csvOf(const nlohmann::ordered_json& result) const;
  std::string aligned(const std::vector<std::string>& cells) const;

  const Grid& grid_;
  bool of_steps_;
  Form form_;
  std::vector<std::size_t> widths_;
};

class SweepReport {
 public:
  // From Sweep::runCase's line for each case. It is empty for those that an interrupt kept from finishing.
  SweepReport(const Grid& grid, const std::vector<std::string>& results, bool of_steps = false);

  // What follows the table: the defaults that stayed or followed, and what the results rest on.
  std::string notes() const;
  std::string csv() const { return csv_; }
  std::string json() const;
  bool allDone() const;
  bool interrupted() const;

 private:
  std::shared_ptr<nlohmann::ordered_json> report_;
  std::string csv_;
};

}  // namespace fabsim::whatif

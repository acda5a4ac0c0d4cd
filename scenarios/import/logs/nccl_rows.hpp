#pragma once

#include <optional>
#include <string>
#include <vector>

#include "scenarios/measurements/sweep.hpp"

// The table of nccl-tests, in each generation's columns.
namespace fabsim::importer {

using Cells = std::vector<std::string>;

struct Columns {
  std::optional<bool> has_root;   // absent without a header
  std::size_t per_placement = 4;  // more with -I
  bool in_milliseconds = false;   // release 1.0
  bool counts_wrong = true;       // rather than giving the largest error
  bool cpu_time = false;          // -C
};

// Absent unless the cells are the line of the columns' names.
std::optional<Columns> columnsOf(const Cells& cells);

// The first size, count and type from `from` on, or `end`.
Cells::const_iterator findRow(Cells::const_iterator from, Cells::const_iterator end);

bool areValues(const Cells& cells);

// Numbers alone, as follow a log line that split a row.
bool continuesRow(const Cells& cells);

struct TableRow {
  Row row;
  std::string type, redop;
  std::optional<int> root;
  bool whole = false;
  bool checked = false, checked_in_place = false;
  std::string doubt;  // why it has no time
};

// The cells must start a row.
TableRow rowOf(const Cells& cells, const Columns& columns);

// Older logs do not name their collective. Empty where the columns fit several.
std::string collectiveOf(const TableRow& largest);

}  // namespace fabsim::importer

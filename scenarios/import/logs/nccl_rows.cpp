#include "scenarios/import/logs/nccl_rows.hpp"

#include <algorithm>

#include "scenarios/format/text.hpp"
#include "scenarios/import/pattern.hpp"
#include "scenarios/import/source.hpp"

namespace fabsim::importer {
namespace {

bool isValue(const std::string& cell) { return numberOf(cell) || input::equalIgnoringCase(cell, "N/A"); }

// The bandwidth is printed too, so it shows whether the right cell was taken for the time. Both are rounded,
// and some old releases scaled it by (n - 1) / n.
bool agree(std::int64_t bytes, double time_us, double algbw) {
  const double implied = static_cast<double>(bytes) / time_us / 1e3;
  return time_us > 0 && algbw >= 0.45 * implied - 0.011 && algbw <= 1.15 * implied + 0.011;
}

void readValues(const Cells& cells, const Columns& columns, TableRow& read) {
  const auto at = [&](std::size_t i) { return i < cells.size() ? numberOf(cells[i]) : std::nullopt; };
  const auto time_at = [&](std::size_t i) -> std::optional<double> {
    const double time_us = at(i).value_or(0) * (columns.in_milliseconds ? 1e3 : 1);
    return at(i + 1) && agree(read.row.bytes, time_us, *at(i + 1)) ? std::optional(time_us) : std::nullopt;
  };
  const std::size_t second = columns.per_placement;
  read.whole = cells.size() >= second + 4;
  read.row.time_us = time_at(0);
  read.row.in_place_us = time_at(second);
  if (read.row.time_us) {
    read.row.algbw_GBps = at(1);
    // The last cell of a row that is cut short may have lost digits.
    if (cells.size() > 3 && at(2) >= 0.0) read.row.busbw_GBps = at(2);
  } else {
    read.doubt = at(1) ? "its time and its algbw disagree" : "its time is cut off, or is not a plain number";
  }
  read.checked = at(3).has_value();
  read.checked_in_place = at(second + 3).has_value();
  if (read.checked && columns.counts_wrong) read.row.wrong = std::abs(*at(3) + at(second + 3).value_or(0));
}

}  // namespace

std::optional<Columns> columnsOf(const Cells& cells) {
  Cells names;
  for (const std::string& cell : cells) names.push_back(input::lowered(cell));
  const auto has = [&](const char* name) { return std::ranges::count(names, name) > 0; };
  const auto first = std::ranges::find(names, "algbw");
  if (first == names.end() || !has("busbw") || !has("type")) return std::nullopt;
  const auto second = std::find(first + 1, names.end(), "algbw");
  return Columns{has("root"), second == names.end() ? 4 : static_cast<std::size_t>(second - first),
                 has("res"), has("#wrong") || has("wrong"), has("cputime")};
}

Cells::const_iterator findRow(Cells::const_iterator from, Cells::const_iterator end) {
  static const Pattern type(R"(^(?:u?int\d*|char|half|b?float\d*|double|f(?:p)?8_?e\dm\d)$)");
  for (; end - from >= 3; ++from) {
    if (input::digitsValue(from[0]) && input::digitsValue(from[1]) && type.find(from[2])) return from;
  }
  return end;
}

bool areValues(const Cells& cells) { return !cells.empty() && std::ranges::all_of(cells, isValue); }

bool continuesRow(const Cells& cells) {
  return cells.size() >= 4 && std::all_of(cells.begin(), cells.begin() + 4, isValue);
}

TableRow rowOf(const Cells& cells, const Columns& columns) {
  static const Pattern word("^[a-z]+$");
  TableRow read;
  read.row = {*input::digitsValue(cells[0]), input::digitsValue(cells[1])};
  read.type = input::lowered(cells[2]);
  auto next = cells.begin() + 3;
  if (next != cells.end() && word.find(*next)) read.redop = input::lowered(*next++);
  Cells values(next, std::find_if_not(next, cells.end(), isValue));
  Columns own = columns;
  if (!columns.has_root) {
    own.per_placement = values.size() >= 16 ? 8 : 4;
    own.has_root = values.size() % 4 == 1 || (!values.empty() && values.front() == "-1");
    own.counts_wrong = *own.has_root && !read.redop.empty();
  }
  if (own.has_root == true && !values.empty()) {
    if (const auto root = input::digitsValue(values.front()); root && *root < (1 << 20)) read.root = *root;
    values.erase(values.begin());
  }
  readValues(values, own, read);
  return read;
}

std::string collectiveOf(const TableRow& largest) {
  const Row& row = largest.row;
  if (row.count.value_or(0) == 0 || !row.busbw_GBps || row.algbw_GBps < 0.5) return "";
  const bool reduces = !largest.redop.empty() && largest.redop != "none";
  const double bus_factor = *row.busbw_GBps / *row.algbw_GBps;
  // Only these two cannot work in place, so nothing is checked there.
  const bool peers = largest.checked && !largest.checked_in_place;
  const bool has_blocks = bus_factor < 0.97 || row.bytes / *row.count > 8;
  if (largest.root) return has_blocks ? "" : reduces ? "reduce" : "broadcast";
  if (bus_factor > 1.2) return "all_reduce";
  if (has_blocks && reduces) return "reduce_scatter";
  if (!largest.checked) return "";
  if (has_blocks) return peers ? "alltoall" : "all_gather";
  return peers ? "sendrecv" : reduces ? "all_reduce" : "";
}

}  // namespace fabsim::importer

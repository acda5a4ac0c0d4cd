// What nccl-tests prints, with NCCL's own log lines in between.
#include <fmt/core.h>

#include <utility>

#include "calibration/import/nccl_facts.hpp"
#include "calibration/import/nccl_rows.hpp"
#include "calibration/import/pattern.hpp"
#include "calibration/import/readers.hpp"
#include "scenarios/format/text.hpp"

namespace fabsim::calibration {
namespace {

class LogReader {
 public:
  LogReader(Source& source, Imported& into) : source_(source), into_(into) {}

  void read() {
    for (Line& line : source_.lines) line.read = line.read || readLine(line);
    closeRun();
  }

 private:
  struct Table {
    const Line* first = nullptr;
    std::vector<TableRow> rows;
  };

  bool readLine(const Line& line) {
    static const Pattern logged(R"((?::\d+:\d+ \[\d+\] (?:\S+ )?|^)NCCL (INFO|WARN)\s*)");
    const Match log = logged.find(line.text);
    if (!log) return readRow(line, cellsOf(line.text)) || readFrame(line);
    readRow(line, cellsOf(withoutHost(log.before)));
    facts_.readInfo(log.after);
    return input::equalIgnoringCase(log[1], "INFO");
  }

  // nccl-tests prints a row in pieces, so the name that starts a log line can be glued to a row's last cell.
  std::string withoutHost(const std::string& text) const {
    static const Pattern glued(R"((\s(?:N/A|-?\d+|sum|none))?\S*$)");
    const std::size_t word = text.find_last_of(" \t") + 1;
    for (std::size_t start = word; start < text.size(); ++start) {
      if (facts_.ranksByHost().contains(text.substr(start))) return text.substr(0, start);
    }
    const Match last = glued.find(text);
    return last.before + last[1];
  }

  bool readRow(const Line& line, const Cells& cells) {
    if (startsRow(cells)) {
      closeRow();
      open_line_ = &line;
    } else if (open_line_ == nullptr || !continuesRow(cells)) {
      return false;
    }
    open_.insert(open_.end(), cells.begin(), cells.end());
    if (rowOf(open_, columns_).whole) closeRow();
    return true;
  }

  void closeRow() {
    if (open_line_ == nullptr) return;
    const TableRow row = rowOf(open_, columns_);
    if (!row.doubt.empty() || !row.whole) {
      into_.notes.push_back(
          fmt::format("{}: the row of {} bytes is kept {}", source_.placeOf(*open_line_), row.row.bytes,
                      row.doubt.empty() ? "without its end" : "without a time: " + row.doubt));
    }
    // -d all, -o all and -r all put several sweeps in one table.
    const auto differs = [&](const TableRow& last) {
      return row.whole && last.whole &&
             (row.type != last.type || row.redop != last.redop || row.root != last.root);
    };
    if (tables_.empty() || differs(tables_.back().rows.back())) tables_.push_back({open_line_, {}});
    tables_.back().rows.push_back(row);
    open_.clear();
    open_line_ = nullptr;
  }

  bool readFrame(const Line& line) {
    static const Pattern start(R"(nccl-tests version|Collective test starting|\bnThread\s+\d|Using devices)");
    static const Pattern check(R"(Out of bounds values\s*:\s*\S+\s*(FAILED)?)");
    static const Pattern mean("Avg bus bandwidth");
    static const Pattern concluded("Collective test concluded");
    const std::string named = collectiveNamedIn(line.text);
    if (const Match result = check.find(line.text)) {
      closeRow();
      if (!result[1].empty()) facts_.stated().healthy = false;
      complete_ = true;
    } else if (mean.find(line.text)) {
      closeRow();
      complete_ = true;
      first_of_last_run_ = into_.sweeps.size();
      closeRun();
    } else if (concluded.find(line.text)) {
      for (std::size_t i = first_of_last_run_.value_or(into_.sweeps.size()); i < into_.sweeps.size(); ++i) {
        into_.sweeps[i].collective = named;
        into_.sweeps[i].inferred.erase("collective");
      }
    } else if (const auto columns = columnsOf(cellsOf(line.text))) {
      if (hasRows()) closeRun();
      columns_ = *columns;
    } else {
      const bool starts = static_cast<bool>(start.find(line.text));
      if (starts && (hasRows() || !facts_.ranksByHost().empty())) closeRun();
      if (!named.empty()) (hasRows() ? next_name_ : facts_.stated().collective) = named;
      return facts_.readPreamble(line.text) || starts || !named.empty();
    }
    return true;
  }

  bool hasRows() const { return !tables_.empty() || open_line_ != nullptr; }

  void closeRun() {
    closeRow();
    if (tables_.empty() && !facts_.ranksByHost().empty())
      into_.notes.push_back(source_.name + ": a run lists its devices and has no rows");
    for (const Table& table : tables_) into_.sweeps.push_back(sweepOf(table));
    tables_.clear();
    facts_ = {};
    facts_.stated().collective = std::exchange(next_name_, "");
    columns_ = {};
    complete_ = false;
  }

  Sweep sweepOf(const Table& table) {
    Sweep sweep = facts_.stated();
    std::vector<std::string> doubts = facts_.describe(sweep);
    const TableRow* largest = &table.rows.front();
    for (const TableRow& each : table.rows) {
      sweep.rows.push_back(each.row);
      if (each.whole && each.row.bytes >= largest->row.bytes) largest = &each;
      if (each.row.wrong > 0.0) sweep.healthy = false;
    }
    sweep.type = largest->type;
    sweep.root = largest->root;
    sweep.complete = complete_;
    if (sweep.collective.empty() && !(sweep.collective = collectiveOf(*largest)).empty())
      sweep.inferred["collective"] = "from the columns";
    if (!complete_) doubts.emplace_back("it has no closing lines, so it may be cut short");
    if (sweep.healthy == false) doubts.emplace_back("its results were wrong, so it is not used for fits");
    for (const std::string& doubt : doubts)
      into_.notes.push_back(
          fmt::format("{}: the run that starts here: {}", source_.placeOf(*table.first), doubt));
    return sweep;
  }

  Source& source_;
  Imported& into_;
  NcclFacts facts_;
  Columns columns_;
  std::vector<Table> tables_;
  bool complete_ = false;
  Cells open_;  // of a row that is not whole yet
  const Line* open_line_ = nullptr;
  std::string next_name_;  // a command that follows a run that was cut short
  std::optional<std::size_t> first_of_last_run_;
};

}  // namespace

void readNcclTests(Source& source, Imported& into) { LogReader(source, into).read(); }

}  // namespace fabsim::calibration

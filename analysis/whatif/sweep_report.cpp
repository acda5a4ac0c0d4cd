#include "analysis/whatif/sweep_report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <nlohmann/json.hpp>

#include "analysis/explain/findings.hpp"
#include "analysis/whatif/compare.hpp"
#include "analysis/whatif/trial.hpp"
#include "scenarios/format/text.hpp"

namespace fabsim::whatif {
namespace {

// By key, the values that a member of the cases has, in order of first appearance.
std::map<std::string, std::string> valuesAcross(const Json& cases, const char* member) {
  constexpr std::size_t kMostValues = 6;
  std::map<std::string, std::vector<std::string>> all;
  for (const auto& each : cases) {
    if (!each.contains(member)) continue;
    for (const auto& entry : each[member].items()) {
      std::vector<std::string>& values = all[entry.key()];
      const std::string value = values.size() < kMostValues ? entry.value().get<std::string>() : "more";
      if (std::ranges::count(values, value) == 0) values.push_back(value);
    }
  }
  std::map<std::string, std::string> joined;
  for (const auto& [key, values] : all) joined[key] = fmt::format("{}", fmt::join(values, " or "));
  return joined;
}

NcclChoice choiceOfRow(const Json& row) {
  return {row["algorithm"], row["protocol"], row["channels"], row["nics"]};
}

Capacity capacityOfCase(const Json& each) { return {each["capacity"]["work"], each["capacity"]["amounts"]}; }

// Notes the rows of `better` that are slower than those of `worse` under another choice of NCCL's.
void noteSlowerRows(Json& better, const Json& worse, const std::string& key) {
  constexpr double kSlower = 0.01;
  if (better["rows"].size() != worse["rows"].size()) return;
  for (std::size_t i = 0; i < better["rows"].size(); ++i) {
    Json& row = better["rows"][i];
    const Json& other = worse["rows"][i];
    if (!row["note"].is_null() || row["time_us"].is_null() || other["time_us"].is_null() ||
        row["algorithm"].is_null())
      continue;
    const double time = row["time_us"], other_time = other["time_us"];
    const std::string choice = describeOtherChoice(choiceOfRow(other), choiceOfRow(row));
    // Different choices share no error.
    const double errors = row.value("estimated_error", 0.0) + other.value("estimated_error", 0.0);
    if (time <= (1 + std::max(kSlower, errors)) * other_time || choice.empty()) continue;
    row["note"] = fmt::format(
        "It is {:.0f}% slower than with {}={}. The equipment is better, but NCCL's own choice makes it "
        "slower: {}.",
        100 * (time / other_time - 1), key, input::excerpt(worse["values"][key].get<std::string>()), choice);
  }
}

// Each case is held against those that differ from it in one key, the nearest values first.
void noteSlowerCases(const Grid& grid, Json& cases) {
  constexpr std::int64_t kFurthest = 8;
  std::map<std::int64_t, Json*> simulated;
  for (Json& each : cases) {
    for (Json& row : each["rows"]) row["note"] = nullptr;
    if (each.contains("capacity")) simulated[each["case"]] = &each;
  }
  for (const auto& [index, each] : simulated) {
    const Capacity capacity = capacityOfCase(*each);
    auto stride = static_cast<std::int64_t>(grid.size());
    for (const Axis& axis : grid.axes()) {
      const std::int64_t count = std::ssize(axis.values);
      stride /= count;
      for (std::int64_t i = 2; i < 2 * (kFurthest + 1); ++i) {
        const std::int64_t step = i % 2 == 0 ? -i / 2 : i / 2, place = index / stride % count + step;
        const auto other = simulated.find(index + step * stride);
        if (place < 0 || place >= count || other == simulated.end()) continue;
        if (capacity.exceeds(capacityOfCase(*other->second))) noteSlowerRows(*each, *other->second, axis.key);
      }
    }
  }
}

std::string settingsOfCase(const Json& each) {
  std::vector<std::string> settings;
  for (const auto& entry : each["values"].items())
    settings.push_back(input::oneLine(entry.key()) + "=" + input::excerpt(entry.value().get<std::string>()));
  return fmt::format("{}", fmt::join(settings, " "));
}

// Sentences on what a sweep's table does not show: defaults that stayed or followed, and better equipment
// that is slower. `cases` are Sweep::runCase's, in order. Each row gains its `note`, and each case loses what
// only this needed.
std::vector<std::string> annotateCases(const Grid& grid, Json& cases) {
  constexpr std::size_t kMostRowNotes = 12;
  std::vector<std::string> notes;
  const std::map<std::string, std::string> new_defaults = valuesAcross(cases, "unheld");
  for (const auto& [key, value] : valuesAcross(cases, "kept"))
    notes.push_back(fmt::format("{}; --set {}=null lets it follow.",
                                describeKept(key, value, new_defaults.at(key)), key));
  for (const auto& [key, values] : valuesAcross(cases, "followed"))
    notes.push_back(fmt::format("{} follows, to {}.", key, values));

  noteSlowerCases(grid, cases);
  std::size_t count = 0;
  for (Json& each : cases) {
    each.erase("capacity");
    each.erase("unheld");
    for (const Json& row : each["rows"]) {
      if (row["note"].is_null() || ++count > kMostRowNotes) continue;
      notes.push_back(fmt::format("{}, {}: {}", settingsOfCase(each), row["label"].get<std::string>(),
                                  row["note"].get<std::string>()));
    }
  }
  if (count > kMostRowNotes)
    notes.push_back(fmt::format("So are {} more rows, which --json notes.", count - kMostRowNotes));
  return notes;
}

constexpr std::array kCsvColumns{"label",     "bytes",       "time_us",   "algbw_GBps", "busbw_GBps",
                                 "algorithm", "protocol",    "channels",  "fidelity",   "pause_frames",
                                 "drops",     "retransmits", "ecn_marks", "limit"};

std::string cellOf(const Json& value) {
  if (value.is_null()) return "";
  return value.is_string() ? input::csvField(value.get<std::string>()) : value.dump();
}

std::string findingIdsOf(const Json& result) {
  input::Words ids;
  for (const auto& finding : result["findings"]) {
    const auto& id = finding["id"].get_ref<const std::string&>();
    if (finding["severity"] != "info" && std::ranges::count(ids, id) == 0) ids.emplace_back(id);
  }
  return input::joined(ids, " ");
}

std::string csvOf(const Json& result) {
  std::string start = cellOf(result["case"]);
  for (const auto& value : result["values"]) start += "," + cellOf(value);
  start += "," + cellOf(result["status"]);
  const std::string end = fmt::format(",{},{}\n", findingIdsOf(result), cellOf(result["error"]));
  if (result["rows"].empty()) return start + std::string(kCsvColumns.size(), ',') + end;
  std::string text;
  for (const auto& row : result["rows"]) {
    text += start;
    for (const char* column : kCsvColumns) text += "," + cellOf(row[column]);
    text += end;
  }
  return text;
}

}  // namespace

SweepRows::SweepRows(const Grid& grid, Form form) : grid_(grid), form_(form) {
  for (const Axis& axis : grid.axes()) {
    std::size_t& width = widths_.emplace_back(input::oneLine(axis.key).size());
    for (const std::string& value : axis.values) width = std::max(width, input::excerpt(value).size());
  }
  widths_.insert(widths_.end(), {10, 12, 12});
}

// The last column is left as it is.
std::string SweepRows::aligned(const std::vector<std::string>& cells) const {
  std::string text;
  for (std::size_t i = 0; i < widths_.size(); ++i)
    text += fmt::format("{}{:>{}}", i == 0 ? "" : "  ", cells[i], widths_[i]);
  return text + (cells.back().empty() ? "" : "  ") + cells.back() + "\n";
}

std::string SweepRows::heading() const {
  std::vector<std::string> cells;
  for (const Axis& axis : grid_.axes())
    cells.push_back(form_ == Form::Csv ? input::csvField(axis.key) : input::oneLine(axis.key));
  if (form_ == Form::Csv)
    return fmt::format("case,{},status,{},findings,error\n", fmt::join(cells, ","),
                       fmt::join(kCsvColumns, ","));
  cells.insert(cells.end(), {"size", "time (us)", "busbw (GB/s)", "findings"});
  return aligned(cells);
}

std::string SweepRows::of(const std::string& finished) const {
  const auto result = Json::parse(finished);
  if (form_ == Form::Csv) return csvOf(result);
  std::string text;
  const auto add = [&](std::initializer_list<std::string> own) {
    std::vector<std::string> cells;
    for (const auto& value : result["values"])
      cells.push_back(input::excerpt(value.template get<std::string>()));
    cells.insert(cells.end(), own);
    text += aligned(cells);
  };
  if (result["rows"].empty())
    add({"", result["status"].get<std::string>(), "", result["error"].get<std::string>()});
  for (const auto& row : result["rows"]) {
    const bool failed = row["time_us"].is_null();
    add({row["label"].get<std::string>(),
         failed ? "failed" : fmt::format("{:.1f}", row["time_us"].get<double>()),
         failed ? "" : fmt::format("{:.2f}", row["busbw_GBps"].get<double>()), findingIdsOf(result)});
  }
  return text;
}

SweepReport::SweepReport(const Grid& grid, const std::vector<std::string>& results)
    : report_(std::make_shared<Json>()), csv_(SweepRows(grid, SweepRows::Form::Csv).heading()) {
  Json keys, cases = Json::array();
  for (const Axis& axis : grid.axes()) keys.push_back(axis.key);
  for (const std::string& result : results) {
    if (result.empty()) continue;
    cases.push_back(Json::parse(result));
    csv_ += csvOf(cases.back());
  }
  const std::vector<std::string> notes = annotateCases(grid, cases);
  const bool interrupted = cases.size() < results.size();
  *report_ = {{"format", 1},
              {"keys", keys},
              {"cases", std::move(cases)},
              {"notes", notes},
              {"interrupted", interrupted}};
}

bool SweepReport::allDone() const {
  const auto& cases = report_->at("cases");
  return std::ranges::all_of(cases, [](const auto& result) { return result["status"] == "done"; });
}

bool SweepReport::interrupted() const { return report_->at("interrupted"); }

std::string SweepReport::json() const { return dumpJson(*report_); }

std::string SweepReport::notes() const {
  std::string text;
  for (const auto& note : report_->at("notes")) text += note.get<std::string>() + "\n";
  auto rows = Json::array();
  for (const auto& result : report_->at("cases"))
    rows.insert(rows.end(), result["rows"].begin(), result["rows"].end());
  return (text.empty() ? "" : "\n") + text + relianceText(rows);
}

}  // namespace fabsim::whatif

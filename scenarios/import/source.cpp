#include "scenarios/import/source.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <map>

#include "scenarios/format/text.hpp"
#include "scenarios/import/text/lines.hpp"
#include "scenarios/input_error.hpp"

namespace fabsim::importer {
namespace {

constexpr std::size_t kLongestLine = 4096;  // NCCL cuts its own at 1,024

std::vector<std::string> splitAtAny(const std::string& text, const char* separators) {
  std::vector<std::string> cells;
  for (auto start = text.find_first_not_of(separators); start != std::string::npos;) {
    const auto end = text.find_first_of(separators, start);
    cells.push_back(text.substr(start, end - start));
    start = text.find_first_not_of(separators, end);
  }
  return cells;
}

[[noreturn]] void refuseOver(const std::string& file, std::size_t limit, std::string_view unit) {
  throw InputError(
      fmt::format("{}: is over the limit of {} {}; cut it into runs", input::oneLine(file), limit, unit));
}

void readWithinLimits(const std::string& file, std::string* into) {
  std::ifstream stream(file == "-" ? "/dev/stdin" : file, std::ios::binary);
  std::string buffer(1 << 18, ' ');
  for (std::size_t bytes = 0, lines = 0; stream;) {
    const std::string_view block(buffer.data(), stream.read(buffer.data(), std::ssize(buffer)).gcount());
    for (auto end = block.find('\n'); end != std::string_view::npos; end = block.find('\n', end + 1)) ++lines;
    bytes += block.size();
    if (lines > input::kMaxTextLines) refuseOver(file, input::kMaxTextLines, "lines");
    if (bytes > input::kMaxTextBytes) refuseOver(file, input::kMaxTextBytes >> 20, "MiB");
    if (into != nullptr) into->append(block);
  }
  if (!stream.eof())
    throw InputError(input::oneLine(file) + ": cannot be read: " + std::generic_category().message(errno));
}

}  // namespace

std::string Source::placeOf(const Line& line) const { return fmt::format("{}:{}", name, line.number); }

void Source::refuse(const Line& line, const std::string& cause) const {
  throw InputError(placeOf(line) + ": " + cause);
}

std::string Source::unread(const Line& line, const std::string& cause) const {
  const std::vector<std::string> words = splitAtAny(line.text, " \t");
  return fmt::format("{}: not read{}: {}", placeOf(line), cause.empty() ? "" : " (" + cause + ")",
                     input::excerpt(input::joined({words.begin(), words.end()}, " ")));
}

std::string contentsOf(const std::string& file) {
  std::error_code no_size;
  const std::uintmax_t size = std::filesystem::file_size(file, no_size);
  std::string text;
  if (!no_size && file != "-") {
    if (size > input::kMaxTextBytes) refuseOver(file, input::kMaxTextBytes >> 20, "MiB");
    // Memory costs more time than reading does, so a file is first held against the limits without any.
    readWithinLimits(file, nullptr);
    text.reserve(size);
  }
  readWithinLimits(file, &text);
  return text;
}

Source sourceOf(const std::string& text, const std::string& name) {
  Source source{name, {}};
  for (input::TextLine& line : input::linesOf(text, name)) {
    const std::string_view kept = input::trimmed(std::string_view(line.text).substr(0, kLongestLine));
    if (kept.empty()) continue;
    source.lines.push_back(
        {line.number, std::string(kept), std::move(line.writer), false, line.text.size() > kLongestLine});
    std::string().swap(line.text);
  }
  return source;
}

void readEachWriter(Source& source, const std::function<void(Source&, const std::string&)>& read) {
  std::map<std::string, std::vector<Line*>> writers;
  for (Line& line : source.lines) {
    if (!line.read) writers[line.writer].push_back(&line);
  }
  for (const auto& [writer, lines] : writers) {
    Source own{source.name, {}};
    own.lines.reserve(lines.size());
    for (Line* line : lines) own.lines.push_back(std::move(*line));
    read(own, writer);
    for (std::size_t i = 0; i < lines.size(); ++i) *lines[i] = std::move(own.lines[i]);
  }
}

std::vector<std::string> cellsOf(const std::string& row) {
  // Where anything else separates the cells, a comma is part of a number, which is then not read.
  std::vector<std::string> cells = splitAtAny(row, " \t;|\"");
  const auto commas = std::ranges::count(row, ',');
  const auto closed_by_comma =
      std::ranges::count_if(cells, [](const std::string& cell) { return cell.ends_with(','); });
  const bool commas_separate = commas >= std::ssize(cells) || 2 * closed_by_comma >= std::ssize(cells) - 1;
  return commas_separate ? splitAtAny(row, " \t;|\",") : cells;
}

std::optional<double> numberOf(const std::string& cell) {
  double value = 0;
  const auto [end, error] = std::from_chars(cell.data(), cell.data() + cell.size(), value);
  if (error != std::errc() || end != cell.data() + cell.size() || !std::isfinite(value)) return std::nullopt;
  return value;
}

}  // namespace fabsim::importer

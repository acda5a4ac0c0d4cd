#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace fabsim::importer {

struct Line {
  int number = 0;
  std::string text;    // trimmed, without a terminal's colours or a launcher's tags
  std::string writer;  // the host or rank that a prefix named
  bool read = false;   // some reader has understood it
  bool cut = false;    // too long to keep whole
};

// A text file's lines, less the empty ones.
struct Source {
  std::string name;
  std::vector<Line> lines;

  std::string placeOf(const Line& line) const;

  // Throws InputError "name:line: cause".
  [[noreturn]] void refuse(const Line& line, const std::string& cause) const;

  // "name:line: not read: text"
  std::string unread(const Line& line, const std::string& cause = "") const;
};

// "-" is standard input. Throws InputError, also past the limits of size and lines.
std::string contentsOf(const std::string& file);

// Throws InputError for what is not text.
Source sourceOf(const std::string& text, const std::string& name);

// Calls `read` with each writer's unread lines alone, since those of several hosts may alternate.
void readEachWriter(Source& source, const std::function<void(Source&, const std::string& writer)>& read);

// A table's row, with its cells between blanks or as a spreadsheet or Markdown separates them.
std::vector<std::string> cellsOf(const std::string& row);

// Absent unless the whole cell is a finite number.
std::optional<double> numberOf(const std::string& cell);

}  // namespace fabsim::importer

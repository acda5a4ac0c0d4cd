#include "scenarios/format/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <numeric>

namespace fabsim::input {
namespace {

std::size_t editDistance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string lowered(std::string_view text) {
  std::string result(text);
  for (char& c : result) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return result;
}

std::string uppered(std::string_view text) {
  std::string result(text);
  for (char& c : result) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  return result;
}

bool equalIgnoringCase(std::string_view a, std::string_view b) {
  return a.size() == b.size() && lowered(a) == lowered(b);
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r\n";
  const auto first = text.find_first_not_of(kBlanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kBlanks) - first + 1);
}

std::string joined(const Words& words, std::string_view separator) {
  return fmt::to_string(fmt::join(words, separator));
}

Words split(std::string_view text, char separator) {
  Words parts;
  for (auto end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  parts.push_back(text);
  return parts;
}

std::optional<std::int64_t> digitsValue(std::string_view text) {
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || text.front() == '-') return std::nullopt;
  return value;
}

std::string oneLine(std::string_view text) {
  std::string result(text);
  std::ranges::replace_if(
      result, [](unsigned char c) { return std::iscntrl(c) != 0; }, ' ');
  return result;
}

std::string excerpt(std::string_view text) {
  std::size_t length = 80;
  if (text.size() <= length) return oneLine(text);
  while (length > 0 && (text[length] & 0xC0) == 0x80) --length;  // not inside a UTF-8 character
  return oneLine(text.substr(0, length)) + "...";
}

std::string shellWord(std::string_view text) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("_-+.,:/=@%").find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (!text.empty() && text.front() != '=' && std::ranges::all_of(text, is_plain)) return std::string(text);
  return "'" + joined(split(text, '\''), "'\\''") + "'";
}

std::string csvField(std::string_view text) {
  std::string line = oneLine(text);
  const bool formula = trimmed(line).find_first_of("=+-@") == 0;
  // Spreadsheets of some locales split at semicolons.
  if (!formula && line.find_first_of(",;\"") == std::string::npos) return line;
  return (formula ? "\"'" : "\"") + joined(split(line, '"'), "\"\"") + '"';
}

std::string suggestion(std::string_view given, const Words& names) {
  constexpr std::size_t kMostListed = 24;
  const std::string typed = lowered(excerpt(given));
  std::string_view nearest;
  std::size_t least = std::max<std::size_t>(2, typed.size() / 2) + 1;
  for (const std::string_view name : names) {
    const std::size_t distance = editDistance(typed, lowered(name));
    if (distance < least && distance < typed.size()) {
      least = distance;
      nearest = name;
    }
  }
  if (!nearest.empty()) return "; did you mean " + std::string(nearest) + "?";
  return names.empty() || names.size() > kMostListed ? "" : "; choose from " + joined(names, ", ");
}

}  // namespace fabsim::input

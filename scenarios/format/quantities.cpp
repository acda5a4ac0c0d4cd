#include "scenarios/format/quantities.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <span>

#include "scenarios/format/text.hpp"
#include "scenarios/format/thousands.hpp"

namespace fabsim::input {
namespace {

struct Suffix {
  std::string_view spelling;
  double factor;
  bool printed = false;
};

// Largest first, and the base unit last.
constexpr auto kSizes = std::to_array<Suffix>({{"TiB", 0x1p40, true},
                                               {"GiB", 0x1p30, true},
                                               {"MiB", 0x1p20, true},
                                               {"KiB", 0x1p10, true},
                                               {"T", 0x1p40},
                                               {"G", 0x1p30},
                                               {"M", 0x1p20},
                                               {"K", 0x1p10},
                                               {"TB", 1e12},
                                               {"GB", 1e9},
                                               {"MB", 1e6},
                                               {"KB", 1e3},
                                               {"B", 1},
                                               {"bytes", 1},
                                               {"", 1}});
constexpr auto kSpeeds =
    std::to_array<Suffix>({{"T", 1e12}, {"G", 1e9, true}, {"M", 1e6, true}, {"K", 1e3, true}});
constexpr auto kNamedSpeeds = std::to_array<Suffix>(
    {{"EDR", 100e9}, {"HDR100", 100e9}, {"HDR", 200e9}, {"NDR200", 200e9}, {"NDR", 400e9}, {"XDR", 800e9}});
constexpr auto kBitsASecond =
    std::to_array<std::string_view>({"b", "be", "bps", "b/s", "bit", "bit/s", "bits/s"});
constexpr auto kDurations = std::to_array<Suffix>({{"s", 1e12, true},
                                                   {"ms", 1e9, true},
                                                   {"us", 1e6, true},
                                                   {"\u00b5s", 1e6},
                                                   {"\u03bcs", 1e6},
                                                   {"ns", 1e3, true},
                                                   {"ps", 1}});
constexpr auto kDistances = std::to_array<Suffix>({{"km", 1e6}, {"m", 1e3, true}, {"cm", 10}});

// Doubles count exactly up to here, and every key's range ends far below.
constexpr double kLargestCount = 0x1p53;

struct Written {
  double number = 0;
  std::string_view suffix;
};

[[noreturn]] void refuseAs(const Node& node, std::string_view cause) {
  node.refuse(fmt::format("'{}' {}", excerpt(node.text), cause));
}

// "010" is 8 to some YAML readers, and "000" is what a list makes of "1,000".
void refuseLeadingZero(const Node& node, std::string_view text) {
  if (text.size() > 1 && text[0] == '0' && std::isdigit(static_cast<unsigned char>(text[1])) != 0) {
    refuseAs(node, "starts with a zero; write numbers without leading zeros or thousands separators");
  }
}

void refuseDigitGroups(const Node& node, std::string_view text) {
  if (hasDigitGroups(text)) refuseAs(node, "has thousands separators; write the number without them");
}

Written splitNumber(const Node& node, std::string_view text, Unit unit) {
  text = trimmed(text);
  refuseLeadingZero(node, text);
  Written written;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), written.number);
  if (error == std::errc::result_out_of_range) refuseAs(node, "is out of range");
  if (error != std::errc() || !std::isfinite(written.number)) {
    refuseAs(node, fmt::format("is not {}", describe(unit)));
  }
  written.suffix = trimmed(text.substr(end - text.data()));
  if (written.suffix.starts_with(',')) {
    refuseAs(node, "has a comma; write decimals with a point, no thousands separators, and lists in [ ]");
  }
  if (written.suffix.find_first_of("0123456789.'_") == 0) refuseDigitGroups(node, text);
  return written;
}

double scale(const Node& node, Written written, std::span<const Suffix> suffixes, std::string_view hint) {
  for (const Suffix& suffix : suffixes) {
    if (!equalIgnoringCase(suffix.spelling, written.suffix)) continue;
    const double count = written.number * suffix.factor;
    if (std::abs(count) > kLargestCount) refuseAs(node, "is out of range");
    return count;
  }
  if (!written.suffix.empty()) refuseAs(node, fmt::format("has the wrong unit; use {}", hint));
  if (written.number != 0) refuseAs(node, fmt::format("needs a unit: {}", hint));
  return 0;
}

void setScaled(Node& node, double count, std::span<const Suffix> suffixes) {
  node.count = std::llround(count);
  node.kind = Node::Kind::Word;
  const auto rounded = static_cast<double>(node.count);
  for (const Suffix& suffix : suffixes) {
    if (!suffix.printed) continue;
    node.text = fmt::format("{}{}", rounded / suffix.factor, suffix.spelling);
    if (std::abs(rounded) >= suffix.factor) return;
  }
}

void readInteger(Node& node, std::string_view text) {
  text = trimmed(text);
  if (text.ends_with(".0")) text.remove_suffix(2);  // as scripts write a whole float
  refuseLeadingZero(node, text);
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), node.count);
  if (error == std::errc::result_out_of_range) refuseAs(node, "is out of range");
  refuseDigitGroups(node, text);
  if (error != std::errc() || end != text.data() + text.size()) refuseAs(node, "is not a whole number");
  node.text = std::to_string(node.count);
  node.kind = Node::Kind::Literal;
}

void readNumber(Node& node) {
  auto [number, suffix] = splitNumber(node, node.text, Unit::Number);
  if (suffix.starts_with('/') || suffix.starts_with(':')) {
    const Written divisor = splitNumber(node, suffix.substr(1), Unit::Number);
    number /= divisor.number;
    suffix = divisor.suffix;
  }
  if (!suffix.empty() || !std::isfinite(number)) refuseAs(node, "is not a plain number");
  node.real = number;
  node.text = fmt::format("{}", number);
  node.kind = Node::Kind::Literal;
}

void readFraction(Node& node) {
  const auto [number, suffix] = splitNumber(node, node.text, Unit::Fraction);
  if (!suffix.empty() && suffix != "%") refuseAs(node, "is not a fraction such as 0.2 or 20%");
  node.real = suffix.empty() ? number : number / 100;
  node.text = fmt::format("{}", node.real);
  node.kind = Node::Kind::Literal;
}

void readSize(Node& node) {
  const Written written = splitNumber(node, node.text, Unit::Size);
  // Bytes have no decimals, so 64.000 is no 64.
  if (written.suffix.empty() && node.text.find_first_of("eE") == std::string::npos)
    refuseDigitGroups(node, trimmed(node.text));
  if (written.suffix == "Kb" || written.suffix == "Mb" || written.suffix == "Gb") {
    refuseAs(node, "could mean bits or bytes; write KB, MB, GB (decimal) or KiB, MiB, GiB (binary)");
  }
  const double bytes =
      scale(node, written, kSizes, "K, M, G, KiB, MiB, GiB (binary) or KB, MB, GB (decimal)");
  if (std::abs(bytes - std::round(bytes)) > 1e-4) refuseAs(node, "is not a whole number of bytes");
  node.count = std::llround(bytes);
  for (const Suffix& suffix : kSizes) {
    const auto factor = static_cast<std::int64_t>(suffix.factor);
    if (!suffix.printed || node.count == 0 || node.count % factor != 0) continue;
    node.text = fmt::format("{}{}", node.count / factor, suffix.spelling);
    node.kind = Node::Kind::Word;
    return;
  }
  node.text = std::to_string(node.count);
  node.kind = Node::Kind::Literal;
}

void readSizeOrCells(Node& node) {
  const std::string text = lowered(trimmed(node.text));
  if (!text.ends_with("cells") && !text.ends_with("cell")) return readSize(node);
  readInteger(node, std::string_view(text).substr(0, text.rfind("cell")));
  node.text += " cells";
  node.kind = Node::Kind::Word;
}

void readSpeed(Node& node) {
  for (const Suffix& named : kNamedSpeeds) {
    if (!equalIgnoringCase(named.spelling, trimmed(node.text))) continue;
    node.count = std::llround(named.factor);
    node.text = named.spelling;
    node.kind = Node::Kind::Word;
    return;
  }
  Written written = splitNumber(node, node.text, Unit::Speed);
  if (written.suffix.find('B') != std::string_view::npos) {
    refuseAs(node, "reads as bytes, but speeds are bits a second; write 200G or 200Gbps");
  }
  for (const std::string_view bits : kBitsASecond) {
    if (!written.suffix.empty() && equalIgnoringCase(written.suffix.substr(1), bits)) {
      written.suffix = written.suffix.substr(0, 1);
    }
  }
  setScaled(node, scale(node, written, kSpeeds, "G or M, in bits a second"), kSpeeds);
}

void readScaled(Node& node, Unit unit, std::span<const Suffix> suffixes, std::string_view hint) {
  setScaled(node, scale(node, splitNumber(node, node.text, unit), suffixes, hint), suffixes);
}

// JSON Schema has no flag for ignoring case.
std::string inAnyCase(std::string_view word) {
  const std::string lower = lowered(word), upper = uppered(word);
  std::string pattern;
  for (std::size_t i = 0; i < word.size(); ++i)
    pattern += lower[i] == upper[i] ? std::string(1, word[i]) : std::string{'[', upper[i], lower[i], ']'};
  return pattern;
}

std::string anySuffix(std::span<const Suffix> suffixes) {
  std::string pattern;
  for (const Suffix& suffix : suffixes) pattern += (pattern.empty() ? "(" : "|") + inAnyCase(suffix.spelling);
  return pattern + ")";
}

}  // namespace

std::string patternOf(Unit unit) {
  const std::string number = R"(([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)? *)";
  const auto whole_text = [](const std::string& pattern) { return "^ *(" + pattern + ") *$"; };
  switch (unit) {
    case Unit::None:
    case Unit::Text:
      return "";
    case Unit::Integer:
      return whole_text("-?[0-9]+");
    case Unit::WholeMetres:
      return whole_text("[0-9]+ *m?");
    case Unit::Number:
      return whole_text(fmt::format("{0}([/:] *{0})?", number));
    case Unit::Fraction:
      return whole_text(number + "%?");
    case Unit::Size:
      return whole_text(number + anySuffix(kSizes));
    case Unit::SizeOrCells:
      return whole_text(fmt::format("{}{}|[0-9]+ *{}?", number, anySuffix(kSizes), inAnyCase("cells")));
    case Unit::Speed: {
      std::string bits;
      for (const std::string_view each : kBitsASecond) bits += "|b" + inAnyCase(each.substr(1));
      return whole_text(
          fmt::format("{}{}({})|{}", number, anySuffix(kSpeeds), bits, anySuffix(kNamedSpeeds)));
    }
    case Unit::Duration:
      return whole_text(number + anySuffix(kDurations) + "|0");
    case Unit::Distance:
      break;
  }
  return whole_text(number + anySuffix(kDistances) + "|0");
}

std::string_view describe(Unit unit) {
  // In the order of Unit.
  constexpr std::array kNames{"a word",         "text",
                              "a whole number", "whole metres",
                              "a number",       "a fraction (0.2 or 20%)",
                              "a size",         "a size or a number of cells",
                              "a speed",        "a time",
                              "a length"};
  return kNames.at(static_cast<std::size_t>(unit));
}

void readQuantity(Node& node, Unit unit) {
  switch (unit) {
    case Unit::None:
    case Unit::Text:
      return;
    case Unit::Integer:
      return readInteger(node, node.text);
    case Unit::WholeMetres:
      return readInteger(node, node.text.substr(0, node.text.size() - (node.text.ends_with('m') ? 1 : 0)));
    case Unit::Number:
      return readNumber(node);
    case Unit::Fraction:
      return readFraction(node);
    case Unit::Size:
      return readSize(node);
    case Unit::SizeOrCells:
      return readSizeOrCells(node);
    case Unit::Speed:
      return readSpeed(node);
    case Unit::Duration:
      return readScaled(node, unit, kDurations, "ns, us, ms or s");
    case Unit::Distance:
      return readScaled(node, unit, kDistances, "m or km");
  }
}

bool isInCells(const Node& size) { return size.text.ends_with(" cells"); }

bool isNamedSpeed(const Node& node) {
  return node.kind == Node::Kind::Word && std::ranges::count(kNamedSpeeds, node.text, &Suffix::spelling) > 0;
}

}  // namespace fabsim::input

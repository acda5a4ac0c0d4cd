#include "scenarios/import/text/lines.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <initializer_list>
#include <set>
#include <utility>

#include "scenarios/format/text.hpp"
#include "scenarios/input_error.hpp"

namespace fabsim::input {
namespace {

// A line ends in LF, in CR, or in both; a terminal's transcript has several CRs before an LF.
class LineSplitter {
 public:
  explicit LineSplitter(std::string_view text)
      : text_(text), feed_(text.find('\n')), back_(text.find('\r')) {}

  bool done() const { return start_ >= text_.size(); }
  std::size_t position() const { return start_; }

  std::string_view next() {
    if (feed_ < start_) feed_ = text_.find('\n', start_);
    if (back_ < start_) back_ = text_.find('\r', start_);
    const std::size_t start = start_, end = std::min(std::min(feed_, back_), text_.size());
    const bool ends_in_feed =
        feed_ != std::string_view::npos && feed_ > end && feed_ - end <= 2 && text_[feed_ - 1] == '\r';
    start_ = (ends_in_feed ? feed_ : end) + 1;
    return {text_.data() + start, end - start};
  }

 private:
  std::string_view text_;
  std::size_t start_ = 0, feed_, back_;
};

// The length of the terminal's control sequence that `text` starts with (ECMA-48).
std::size_t escapeLength(std::string_view text) {
  if (text.starts_with("\x1b]")) return std::min(text.find_first_of("\a\\"), text.size() - 1) + 1;
  const bool has_parameters = text.starts_with("\x1b[");
  std::size_t last = has_parameters ? 2 : 1;
  while (last < text.size() && text[last] >= ' ' && text[last] < (has_parameters ? '@' : '0')) ++last;
  return std::min(last + 1, text.size());
}

std::string visibleText(std::string_view line) {
  const auto has = [&](char byte) { return line.find(byte) != std::string_view::npos; };
  if (!has('\x1b') && !has('\xC2') && !has('\xE2') && !has('\xEF')) return std::string(line);
  std::string text;
  while (!line.empty()) {
    std::size_t length = 1;
    if (line[0] == '\x1b') {
      length = escapeLength(line);
    } else if (line.starts_with("\xEF\xBB\xBF") || line.starts_with("\xE2\x80\x8B")) {
      length = 3;  // a byte order mark, which `cat` leaves in the middle too, or a space without width
    } else if (line.starts_with("\xC2\xA0") || line.starts_with("\xE2\x80\xAF")) {
      length = line[0] == '\xC2' ? 2 : 3;
      text += ' ';
    } else {
      text += line[0];
    }
    line.remove_prefix(length);
  }
  return text;
}

std::size_t countLines(std::string_view text, const std::string& name) {
  if (text.size() > kMaxTextBytes)
    throw InputError(fmt::format("{}: is over the limit of {} MiB; split it", name, kMaxTextBytes >> 20));
  const std::size_t zero = text.find('\0');
  std::size_t count = 0;
  for (LineSplitter splitter(text); !splitter.done();) {
    splitter.next();
    if (++count > kMaxTextLines)
      throw InputError(
          fmt::format("{}:{}: is past the limit of {} lines; split the file", name, count, kMaxTextLines));
    if (zero < splitter.position()) {
      throw InputError(fmt::format(
          "{}:{}: is not plain text; unpack it, or save it as UTF-8 rather than UTF-16", name, count));
    }
  }
  return count;
}

// A date or a launcher's tag is known by its form. A label such as `gpu01: ` has the form of a YAML key or of
// a listing's field, so it is known by the lines around it: a prefix repeats from line to line, and a key
// does not.

constexpr std::size_t kLongestPrefix = 320;
constexpr int kMostPrefixes = 6;  // on one line

// Takes pieces off the start of a text. Each method returns whether its piece was there.
struct PrefixScanner {
  std::string_view rest;

  bool take(std::string_view word) {
    if (!rest.starts_with(word)) return false;
    rest.remove_prefix(word.size());
    return true;
  }

  bool takeOneOf(std::initializer_list<std::string_view> words) {
    return std::ranges::any_of(words, [&](std::string_view word) { return take(word); });
  }

  bool takeDigits(std::size_t least, std::size_t most) {
    const std::size_t count = std::min(rest.find_first_not_of("0123456789"), rest.size());
    if (count < least || count > most) return false;
    rest.remove_prefix(count);
    return true;
  }

  // Letters, digits and any of `marks`.
  std::string_view takeName(std::string_view marks) {
    const char* const start = rest.data();
    const std::size_t size = rest.size();
    std::size_t count = 0;
    while (count < size && (std::isalnum(static_cast<unsigned char>(start[count])) != 0 ||
                            marks.find(start[count]) != std::string_view::npos))
      ++count;
    rest.remove_prefix(count);
    return {start, count};
  }

  void takeBlanks() { rest.remove_prefix(std::min(rest.find_first_not_of(' '), rest.size())); }

  // The one blank that ends a prefix. Editors drop it from an empty line.
  bool takeEnd() { return rest.empty() || take(" ") || take("\t"); }
};

struct LinePrefix {
  std::size_t length = 0;  // 0 for none
  std::string_view writer{};
};

bool endsInDigit(std::string_view name) { return !name.empty() && name.back() >= '0' && name.back() <= '9'; }

bool looksLikeHost(std::string_view name) {
  return name.find('_') == std::string_view::npos &&
         (endsInDigit(name) || name.find_first_of(".-") != std::string_view::npos);
}

// Such as "2026-03-04T", "03/04/2026 ", "Mar  4 " or "Wed, 04 Mar 2026 ".
bool isCalendarDay(std::string_view text) {
  PrefixScanner day{text};
  while (!day.rest.empty()) {
    if (!day.takeDigits(1, 8) &&
        !day.takeOneOf({" ",   "-",   "/",   ".",   ",",   "_",   "Jan", "Feb", "Mar",
                        "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec",
                        "Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun", "T"}))
      return false;
  }
  return true;
}

// A time of day, with whatever is said of its day and zone.
bool takeClock(PrefixScanner& text) {
  const std::size_t colon = text.rest.substr(0, 32).find(':');
  if (colon == std::string_view::npos || colon == 0 || !endsInDigit(text.rest.substr(0, colon))) return false;
  const std::string_view day = text.rest.substr(0, text.rest.find_last_not_of("0123456789", colon - 1) + 1);
  text.take(day);
  if (!(text.takeDigits(1, 2) && text.take(":") && text.takeDigits(2, 2) && text.take(":") &&
        text.takeDigits(2, 2)) ||
      day.starts_with(' ') || !isCalendarDay(day))
    return false;
  if (text.takeOneOf({".", ","}) && !text.takeDigits(1, 9)) return false;
  text.takeOneOf({" AM", " PM"});
  if (PrefixScanner zone = text;
      zone.takeOneOf({"+", "-", " +", " -"}) &&
      (zone.takeDigits(4, 4) || (zone.takeDigits(2, 2) && zone.take(":") && zone.takeDigits(2, 2))))
    text = zone;
  text.takeOneOf({"Z", " UTC", " GMT"});
  // `date` ends in a zone and the year.
  const bool has_weekday = day.size() > 8 && std::isalpha(static_cast<unsigned char>(day[4])) != 0;
  if (PrefixScanner year = text; has_weekday && year.take(" ")) {
    if (!year.rest.starts_with('2')) year.takeName("+-");
    year.take(" ");
    if (year.takeDigits(4, 4)) text = year;
  }
  return true;
}

// What syslog, a container's runtime or a logging library adds to a date. Returns the host, if that is named.
std::string_view takeLoggersFields(PrefixScanner& text) {
  if (text.takeOneOf({"stdout F ", "stderr F ", "- INFO - ", "[INFO] ", "INFO - ", "INFO: ", "INFO "}))
    return {};
  PrefixScanner syslog = text;
  const std::string_view host = syslog.takeName(".-");
  if (host.empty() || !syslog.take(" ") || syslog.takeName("._-/").empty()) return {};
  const bool has_pid = syslog.take("[") && syslog.takeDigits(1, 9) && syslog.take("]");
  if (!(has_pid || looksLikeHost(host)) || !syslog.take(":") || !syslog.takeEnd()) return {};
  text = syslog;
  return host;
}

LinePrefix dateBefore(std::string_view line) {
  PrefixScanner text{line};
  const bool bracketed = text.take("[");
  if (PrefixScanner clock = text; takeClock(clock)) {
    text = clock;
  } else {
    // Seconds since 1970, or since the machine started.
    if (bracketed) text.takeBlanks();
    if (!(text.takeDigits(bracketed ? 1 : 10, 10) && text.take(".") && text.takeDigits(3, 9))) return {};
  }
  if (bracketed && !text.take("]")) return {};
  text.takeOneOf({":", " |"});
  if (!text.takeEnd() && !bracketed) return {};
  const std::string_view host = takeLoggersFields(text);
  return {line.size() - text.rest.size(), host};
}

// mpirun's `[1,0]<stdout>:`, torchrun's `[rank0]:` and kubectl's `[pod/name/container] `.
LinePrefix tagBefore(std::string_view line) {
  PrefixScanner text{line};
  if (!text.take("[")) return {};
  std::string_view name = text.takeName("._-/@,");
  if (!text.take("]")) return {};
  if (const std::size_t comma = name.rfind(','); comma != std::string_view::npos) {
    if (text.take("[") && (text.takeName(".-:").empty() || !text.take("]"))) return {};
    if (!text.takeOneOf({"<stdout>:", "<stderr>:"})) return {};
    if (name.find('@') != std::string_view::npos) text.take(" ");  // from Open MPI 5 on
    name.remove_prefix(comma + 1);
  } else if (name.starts_with("pod/") ? !text.takeEnd() : !(endsInDigit(name) && text.take(":"))) {
    return {};
  }
  return {line.size() - text.rest.size(), name};
}

// `gpu01: `, ` 0: `, `worker-1  | `, `[0] ` or the `> ` of a quotation.
LinePrefix labelBefore(std::string_view line) {
  PrefixScanner text{line};
  std::string_view name;
  if (text.take(">")) {
    while (text.take(">")) continue;
  } else if (text.take("[")) {
    name = text.takeName("._-/@:");
    if (name.empty() || !text.take("]")) return {};
  } else {
    text.takeBlanks();
    const bool padded = text.rest.size() < line.size();
    name = text.takeName("._-@");
    if (name.empty() || name.starts_with('-')) return {};
    if (text.take(":")) {
      if (name.find('_') != std::string_view::npos || (padded && !digitsValue(name))) return {};
    } else {
      text.takeBlanks();
      if (padded || digitsValue(name) || !text.take("|")) return {};
    }
  }
  if (!text.takeEnd()) return {};
  return {line.size() - text.rest.size(), name};
}

std::string_view startOf(const TextLine& line) {
  return std::string_view(line.text).substr(0, kLongestPrefix);
}

void cutPrefix(TextLine& line, const LinePrefix& prefix) {
  if (!prefix.writer.empty()) line.writer.append(line.writer.empty() ? "" : " ").append(prefix.writer);
  line.text.erase(0, prefix.length);
}

void stripDatesAndTags(TextLine& line) {
  for (int count = 0; count < kMostPrefixes; ++count) {
    LinePrefix prefix = tagBefore(startOf(line));
    if (prefix.length == 0) prefix = dateBefore(startOf(line));
    if (prefix.length == 0) return;
    cutPrefix(line, prefix);
  }
}

// mpirun tags each piece of output, so a tag can be in the middle of a row.
void blankInnerTags(std::string& text) {
  if (text.find("]<std") == std::string::npos) return;
  std::string kept;
  for (std::string_view rest = text; !rest.empty();) {
    const std::size_t tag = rest[0] == '[' ? tagBefore(rest.substr(0, kLongestPrefix)).length : 0;
    kept += tag > 0 ? ' ' : rest[0];
    rest.remove_prefix(std::max<std::size_t>(tag, 1));
  }
  text = std::move(kept);
}

// Labelled lines with no other line between them.
class LabelledLines {
 public:
  void add(const TextLine& line, std::string_view label) {
    ++count_;
    if (!seen_.emplace(line.writer, label).second) {
      const bool is_word = !label.empty() && !looksLikeHost(label) && !endsInDigit(label);
      repeats_name_ = repeats_name_ || !is_word;
      repeats_word_ = repeats_word_ || (is_word && std::islower(static_cast<unsigned char>(label[0])) != 0);
    }
    all_hosts_ = all_hosts_ && looksLikeHost(label) && !line.text.starts_with('[') &&
                 std::isupper(static_cast<unsigned char>(label[0])) == 0;
  }

  // A plain word that repeats, as mlnx_qos's `tc:` does, or hosts with a line each, must make up half of the
  // text.
  void close(std::size_t lines_in_text, std::set<std::string, std::less<>>& prefixes) {
    if (count_ == 0) return;
    if (repeats_name_ || ((repeats_word_ || all_hosts_) && 2 * count_ >= lines_in_text)) {
      for (const auto& [writer, label] : seen_) {
        if (repeats_word_ || label.empty() || looksLikeHost(label) || endsInDigit(label))
          prefixes.emplace(label);
      }
    }
    *this = {};
  }

 private:
  std::set<std::pair<std::string_view, std::string_view>> seen_;
  std::size_t count_ = 0;
  bool repeats_name_ = false, repeats_word_ = false, all_hosts_ = true;
};

// Returns whether there were any.
bool stripLabels(std::vector<TextLine>& lines) {
  const std::size_t filled =
      std::ranges::count_if(lines, [](const TextLine& line) { return !line.text.empty(); });
  std::set<std::string, std::less<>> prefixes;
  LabelledLines together;
  for (const TextLine& line : lines) {
    if (const LinePrefix label = labelBefore(startOf(line)); label.length > 0) {
      together.add(line, label.writer);
    } else if (!line.text.empty()) {
      together.close(filled, prefixes);
    }
  }
  together.close(filled, prefixes);
  if (prefixes.empty()) return false;
  for (TextLine& line : lines) {
    const LinePrefix label = labelBefore(startOf(line));
    if (label.length == 0 || !prefixes.contains(label.writer)) continue;
    cutPrefix(line, label);
    stripDatesAndTags(line);
  }
  return true;
}

// clush -b and dshbak put the hosts between two rules; Ansible and pssh give each host a line.
void followHeadings(std::vector<TextLine>& lines) {
  const auto is_rule = [&](std::size_t i) {
    return i < lines.size() && (lines[i].text.size() == 15 || lines[i].text.size() == 16) &&
           lines[i].text.find_first_not_of('-') == std::string::npos;
  };
  std::string writer;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    const std::string& text = lines[i].text;
    std::size_t heading = 1;
    if (is_rule(i) && is_rule(i + 2)) {
      writer = lines[i + 1].text.substr(0, lines[i + 1].text.find(" ("));
      heading = 3;
    } else if (text.ends_with(" | rc=0 >>")) {
      writer = text.substr(0, text.find(' '));
    } else if (text.starts_with('[') && text.find(" [SUCCESS] ") != std::string::npos) {
      writer = trimmed(text).substr(trimmed(text).rfind(' ') + 1);
    } else {
      heading = 0;
    }
    for (std::size_t j = i; j < i + heading; ++j) lines[j].text.clear();
    if (lines[i].writer.empty() && !writer.empty()) lines[i].writer = writer;
  }
}

// Moves what tools put before the lines out of their text, and any name in it to their writer.
void stripPrefixes(std::vector<TextLine>& lines) {
  for (TextLine& line : lines) stripDatesAndTags(line);
  for (int count = 0; count < kMostPrefixes && stripLabels(lines); ++count) continue;
  for (TextLine& line : lines) blankInnerTags(line.text);
  followHeadings(lines);
}

}  // namespace

std::vector<TextLine> linesOf(std::string_view text, const std::string& name) {
  std::vector<TextLine> lines(countLines(text, name));
  LineSplitter splitter(text);
  int number = 0;
  for (TextLine& line : lines) {
    line.number = ++number;
    line.text = visibleText(splitter.next());
  }
  stripPrefixes(lines);
  return lines;
}

}  // namespace fabsim::input

// mlnx_qos, and OFED's /sys/class/net/*/qos/buffer_size.
#include <fmt/core.h>

#include <algorithm>

#include "scenarios/format/text.hpp"
#include "scenarios/import/hosts/listings.hpp"
#include "scenarios/import/pattern.hpp"
#include "scenarios/priorities.hpp"

namespace fabsim::importer {
namespace {

std::vector<int> numbersIn(const std::string& text) {
  static const Pattern number(R"(\d{1,9})");
  std::vector<int> numbers;
  for (const Match& match : number.findAll(text)) numbers.push_back(match.integer(0));
  return numbers;
}

class QosReader {
 public:
  QosReader(Source& source, Listings& listings) : source_(source), listings_(listings) {}

  void read() {
    for (Line& line : source_.lines)
      line.read = line.read || readSetting(line) || readClass(line) || readBufferListing(line);
    if (buffers_read_ && *buffers_read_ != kPriorities) {
      source_.refuse(*buffer_header_,
                     fmt::format("the listing has {} of the {} buffers", *buffers_read_, kPriorities));
    }
    setScheduling();
  }

 private:
  struct TrafficClass {
    std::string algorithm;
    int percent = 0;
    std::vector<int> priorities;
  };

  PortQos& qos() { return listings_.qos ? *listings_.qos : listings_.qos.emplace(); }

  std::vector<int> eightOf(const Line& line, const std::string& what, const std::string& text) {
    listings_.claim(what + " in mlnx_qos", source_, line);
    std::vector<int> numbers = numbersIn(text);
    if (numbers.size() != kPriorities)
      source_.refuse(line, fmt::format("expected {} numbers, not {}", kPriorities, numbers.size()));
    return numbers;
  }

  bool readSetting(const Line& line) {
    static const Pattern frame(
        R"(^(?:DCBX mode:|dscp2prio mapping:|default priority:|PFC configuration:|priority(?:\s+\d){8}$))");
    static const Pattern trust(R"(^Priority trust state:\s*(\w+))");
    static const Pattern dscp(R"(^prio:\s*([0-7])\s+dscp:([\d, ]*)$)");
    static const Pattern sizes(R"(^Receive buffer size \(bytes\):([\d, ]+)(?:\w+_size=(\d{1,9}))?$)");
    static const Pattern cable(R"(^Cable len:\s*(\d{1,5})$)");
    static const Pattern row(R"(^(enabled|buffer)((?:\s+\d)+)$)");
    if (const Match state = trust.find(line.text)) {
      qos().trust = input::lowered(state[1]);
    } else if (const Match map = dscp.find(line.text)) {
      for (const int code : numbersIn(map[2])) {
        if (code / 8 != map.integer(1)) qos().dscp[std::to_string(code)] = map.integer(1);
      }
    } else if (const Match list = sizes.find(line.text)) {
      const std::vector<int> bytes = eightOf(line, "the buffers' sizes", list[1]);
      qos().buffer_size.assign(bytes.begin(), bytes.end());
      // Releases that print total_size give the sum of the eight, and not their limit.
      if (input::lowered(line.text).find("max_buffer_size") != std::string::npos)
        qos().port_buffer = list.integer(2);
    } else if (const Match length = cable.find(line.text)) {
      listings_.claim("the cable's length in mlnx_qos", source_, line);
      qos().cable_len = length.integer(1);
    } else if (const Match values = row.find(line.text)) {
      readPriorityRow(line, values);
    } else {
      return static_cast<bool>(frame.find(line.text));
    }
    return true;
  }

  void readPriorityRow(const Line& line, const Match& row) {
    if (input::equalIgnoringCase(row[1], "buffer")) {
      qos().prio2buffer = eightOf(line, "the priorities' buffers", row[2]);
      return;
    }
    const std::vector<int> enabled = eightOf(line, "PFC", row[2]);
    qos().pfc.emplace();
    for (int priority = 0; priority < kPriorities; ++priority) {
      if (enabled[priority] != 0) qos().pfc->push_back(priority);
    }
  }

  bool readClass(const Line& line) {
    static const Pattern head(
        R"(^tc:\s*([0-7])\s+ratelimit:\s*([^,]+),\s*tsa:\s*(\w+)(?:,\s*bw:\s*(\d{1,3})%)?)");
    static const Pattern member(R"(^priority:\s*([0-7])$)");
    if (const Match match = head.find(line.text)) {
      open_ = &(classes_[match.integer(1)] = {
                    input::lowered(match[3]), match[4].empty() ? 0 : match.integer(4), {}});
      if (!input::equalIgnoringCase(match[2], "unlimited"))
        listings_.notes.push_back(source_.unread(line, "scenarios have no limit on a class's rate"));
      return true;
    }
    const Match match = member.find(line.text);
    if (!match || open_ == nullptr) return false;
    open_->priorities.push_back(match.integer(1));
    return true;
  }

  // A class's share is divided among its priorities, since a scenario weighs those.
  void setScheduling() {
    const auto is_set = [](const auto& entry) { return entry.second.algorithm != "vendor"; };
    if (std::ranges::none_of(classes_, is_set)) return;
    qos().weights.assign(kPriorities, 1);
    for (const auto& [number, each] : classes_) {
      for (const int priority : each.priorities) {
        if (each.algorithm == "strict") qos().strict.insert(qos().strict.begin(), priority);
        qos().weights[priority] = std::max(1, each.percent / static_cast<int>(each.priorities.size()));
      }
    }
  }

  bool readBufferListing(const Line& line) {
    static const Pattern total(R"(^(Port|Spare) buffer size\s*=\s*(\d{1,9})$)");
    static const Pattern header(R"(^Buffer\W+Size\W+xoff_threshold\W+xon_threshold)");
    static const Pattern row(R"(^(\d)[\s,;|]+(\d{1,9})[\s,;|]+(\d{1,9})[\s,;|]+(\d{1,9})$)");
    if (const Match size = total.find(line.text)) {
      if (input::equalIgnoringCase(size[1], "port")) qos().port_buffer = size.integer(2);
      return true;
    }
    if (header.find(line.text)) {
      listings_.claim("qos/buffer_size", source_, line);
      buffer_header_ = &line;
      buffers_read_ = 0;
      qos().buffer_size.clear();
      return true;
    }
    const Match match = row.find(line.text);
    if (!match || buffers_read_ != match.integer(1) || buffers_read_ == kPriorities) return false;
    ++*buffers_read_;
    qos().buffer_size.push_back(match.integer(2));
    // The driver puts xon 9,216 to 10,080 bytes below xoff, whatever the speed, cable and MTU.
    const int gap = match.integer(3) - match.integer(4);
    if (match.integer(3) > 0) qos().firmware_buffers = gap < 9216 || gap > 10080;
    return true;
  }

  Source& source_;
  Listings& listings_;
  std::map<int, TrafficClass> classes_;
  TrafficClass* open_ = nullptr;
  const Line* buffer_header_ = nullptr;
  std::optional<int> buffers_read_;
};

}  // namespace

void readQos(Source& source, Listings& listings) { QosReader(source, listings).read(); }

}  // namespace fabsim::importer

#include "scenarios/import/switches/dcb.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <sstream>

#include "scenarios/format/key.hpp"
#include "scenarios/format/typography.hpp"
#include "scenarios/import/switches/cloud_engine.hpp"

namespace fabsim::input {
namespace {

struct DcbValue {
  std::int64_t count = 0;
  std::string unit;  // empty for an index

  bool operator==(const DcbValue&) const = default;
};

struct DcbCommands {
  std::set<std::int64_t> queues;
  std::map<std::string, DcbValue> values;  // by their keywords, such as "xoff static"

  const DcbValue* find(const std::string& keywords) const {
    return values.contains(keywords) ? &values.at(keywords) : nullptr;
  }
};

class DcbReader {
 public:
  DcbReader(const Node& line, const DcbSwitch& target) : line_(line), target_(target) {
    addLine(line.text);
    for (const Node& each : line.children) addLine(each.text);
  }

  DcbCommands read() {
    while (at_ < words_.size()) {
      const std::string word = next();
      if (word == "dcb") {
        expect(next() == "pfc" && next() == "buffer");
        queue_ = number();
        commands_.queues.insert(*queue_);
      } else if (word == "interface") {
        if (next().ends_with("ge")) next();  // 400GE 1/0/1
      } else if (word == "xoff" || word == "xon") {
        const std::string kind = next();
        expect(kind == "static" || kind == "dynamic" || (kind == "offset" && word == "xon"));
        readValue(fmt::format("{} {}", word, kind));
      } else if (word == "hdrm" || word == "guaranteed") {
        readValue(word);
      } else {
        expect(word == "commit" || word == "quit" || word == "return" || word == "system-view");
      }
    }
    expect(!commands_.values.empty());
    for (const auto& [keywords, queues] : queues_of_) {
      if (queues != commands_.queues)
        line_.refuse(
            fmt::format("gives {} for only some of its queues; all lossless priorities share one", keywords));
    }
    return commands_;
  }

 private:
  // Less its comment, and prompts such as [~HUAWEI-400GE1/0/1] or <HUAWEI>.
  void addLine(const std::string& typed) {
    std::string text = lowered(withoutTypography(typed.substr(0, typed.find('#'))));
    std::ranges::replace(text, ';', ' ');
    std::istringstream stream(text);
    for (std::string word; stream >> word;) {
      if (word[0] == '[' || word[0] == '<') word.erase(0, word.find_first_of("]>") + 1);
      if (!word.empty()) words_.push_back(word);
    }
  }

  std::string next() { return at_ < words_.size() ? words_[at_++] : ""; }

  void expect(bool holds) const {
    if (holds) return;
    line_.refuse(
        fmt::format("cannot be read at '{}'; expected [dcb pfc buffer QUEUE] and any of: xoff dynamic INDEX, "
                    "xoff static SIZE, xon offset SIZE, xon static SIZE, xon dynamic INDEX, hdrm SIZE, "
                    "guaranteed SIZE; a SIZE is a plain number, a blank, and bytes, kbytes, mbytes or cells",
                    at_ == 0 ? "" : excerpt(words_[at_ - 1])));
  }

  std::int64_t number() {
    constexpr std::int64_t kLargest = 1LL << 40;
    const std::optional<std::int64_t> value = digitsValue(next());
    expect(value && *value < kLargest);
    return value.value_or(0);
  }

  std::string unitAfter(const std::string& keywords) {
    const Words units{"bytes", "kbytes", "mbytes", "cells"};
    if (at_ < words_.size() && std::ranges::count(units, words_[at_]) > 0) return next();
    // Older models count in cells.
    if (!cloud_engine::isModel(target_.model))
      line_.refuse(fmt::format("{} needs a unit, since the default depends on the switch's model", keywords));
    return keywords == "guaranteed" ? "bytes" : "kbytes";
  }

  void readValue(const std::string& keywords) {
    DcbValue value{number(), ""};
    if (queue_) queues_of_[keywords].insert(*queue_);
    if (!keywords.ends_with("dynamic")) value.unit = unitAfter(keywords);
    if (commands_.values.try_emplace(keywords, value).first->second != value)
      line_.refuse(fmt::format("gives two values for {}; all lossless priorities share one", keywords));
  }

  const Node& line_;
  const DcbSwitch& target_;
  std::vector<std::string> words_;
  std::size_t at_ = 0;
  DcbCommands commands_;
  std::optional<std::int64_t> queue_;
  std::map<std::string, std::set<std::int64_t>> queues_of_;  // by keywords
};

std::int64_t bytesOfDcb(const DcbValue& value, Bytes cell) {
  if (value.unit == "cells") return value.count * cell.count();
  return value.count << (value.unit == "mbytes" ? 20 : value.unit == "kbytes" ? 10 : 0);
}

std::string indexProblem(std::string_view model, std::int64_t index) {
  return fmt::format("a {} has no dynamic index {}: it takes {} to {}", model, index,
                     cloud_engine::kIndex.least, cloud_engine::kIndex.most);
}

// A headroom or an index that the model would refuse is still simulated, so that a saved scenario opens.
void checkForCloudEngine(const Node& line, const DcbCommands& commands, const DcbSwitch& target,
                         Findings& findings) {
  for (const auto& [keywords, value] : commands.values) {
    const std::int64_t bytes = bytesOfDcb(value, target.cell);
    if (keywords == "xon static" || keywords == "xon dynamic")
      line.refuse(fmt::format("a {} has no {}; it takes xon offset", target.model, keywords));
    if (keywords == "xoff dynamic") {
      if (line.fromCommandLine() && !cloud_engine::kIndex.holds(value.count))
        line.refuse(indexProblem(target.model, value.count));
    } else if (keywords == "hdrm") {
      if (value.unit == "kbytes" && cloud_engine::kHeadroomKbytes.holds(value.count)) continue;
      findings.add(
          {"switch-syntax", Severity::Warning, line.path,
           fmt::format("A {} would refuse hdrm {} {}. It is simulated as {} bytes.", target.model,
                       value.count, value.unit, bytes),
           fmt::format("Give what the switch shows: hdrm is a command of its own, with {} to {} kbytes.",
                       cloud_engine::kHeadroomKbytes.least, cloud_engine::kHeadroomKbytes.most)});
    } else {
      const bool in_bytes = keywords == "guaranteed";
      const cloud_engine::Range range =
          in_bytes ? cloud_engine::kGuaranteedBytes : cloud_engine::kThresholdKbytes;
      if (value.unit == "cells" || !range.holds(in_bytes ? bytes : bytes / 1024))
        line.refuse(fmt::format("a {} takes {} from {} to {} {}", target.model, keywords, range.least,
                                range.most, in_bytes ? "bytes" : "kbytes"));
    }
  }
}

// As keys of `pfc`.
std::map<std::string, std::string> thresholdsOfDcb(const Node& line, const DcbCommands& commands,
                                                   Bytes cell) {
  constexpr std::int64_t kDefaultOffset = 6144;
  const DcbValue *fixed = commands.find("xoff static"), *index = commands.find("xoff dynamic"),
                 *resume = commands.find("xon static"), *offset = commands.find("xon offset");
  if (fixed != nullptr && index != nullptr) line.refuse("gives both a static and a dynamic xoff");
  if (resume != nullptr && (fixed == nullptr || offset != nullptr))
    line.refuse("xon static goes with xoff static, and without xon offset");
  if (commands.find("xon dynamic") != nullptr && index == nullptr)
    line.refuse("xon dynamic goes with xoff dynamic");
  std::map<std::string, std::string> keys;
  if (index != nullptr) keys["alpha_index"] = std::to_string(index->count);
  if (fixed == nullptr) {
    if (offset != nullptr) keys["xon_offset"] = std::to_string(bytesOfDcb(*offset, cell));
    return keys;
  }
  const std::int64_t xoff = bytesOfDcb(*fixed, cell);
  const std::int64_t below = offset != nullptr ? bytesOfDcb(*offset, cell) : std::min(kDefaultOffset, xoff);
  if (offset != nullptr && below >= xoff) line.refuse("xon offset must be less than xoff");
  keys["xoff"] = std::to_string(xoff);
  keys["xon"] = std::to_string(resume != nullptr ? bytesOfDcb(*resume, cell) : xoff - below);
  return keys;
}

void noteDcbLimits(const Section& pfc, const Node& line, const DcbCommands& commands, Findings& findings) {
  if (commands.find("xoff dynamic") != nullptr && pfc.given("alpha_base") == nullptr) {
    findings.add(
        {"alpha-unconfirmed", Severity::Info, line.path,
         "Huawei's table of dynamic thresholds is unconfirmed: the true alpha may be twice this one.",
         "If you know the alpha of index 0, give it as alpha_base."});
  }
  if (commands.find("guaranteed") != nullptr) {
    findings.add({"setting-not-modelled", Severity::Info, line.path,
                  "A queue's guaranteed buffer is not modelled, so the real switch pauses that much later.",
                  "With a static xoff, add it to that."});
  }
  if (commands.find("xon dynamic") != nullptr) {
    findings.add({"setting-not-modelled", Severity::Info, line.path,
                  "A dynamic xon is not modelled: a port resumes at xon_offset below its threshold.",
                  "Give xon_offset as the usual gap between the two."});
  }
}

}  // namespace

void expandDcb(const Section& pfc, const DcbSwitch& target, Findings& findings) {
  const Node* line = pfc.given("dcb");
  if (line == nullptr) return;
  const DcbCommands commands = DcbReader(*line, target).read();
  if (cloud_engine::isModel(target.model)) checkForCloudEngine(*line, commands, target, findings);
  std::map<std::string, std::string> keys = thresholdsOfDcb(*line, commands, target.cell);
  if (!commands.queues.empty()) keys["priorities"] = fmt::format("{}", fmt::join(commands.queues, ","));
  if (const DcbValue* headroom = commands.find("hdrm")) {
    keys["headroom"] = headroom->unit == "cells"    ? fmt::format("{} cells", headroom->count)
                       : headroom->unit == "kbytes" ? fmt::format("{}KiB", headroom->count)
                                                    : std::to_string(bytesOfDcb(*headroom, target.cell));
  }

  // One way of giving a threshold replaces the default one, and from the command line the file's too.
  Words replaced;
  if (keys.contains("alpha_index")) replaced = {"alpha", "xoff", "xon"};
  if (keys.contains("xoff")) replaced = {"alpha", "alpha_index", "xon_offset"};
  for (const std::string_view name : replaced) {
    const Node* given = pfc.given(name);
    if (given == nullptr || (line->fromCommandLine() && !given->fromCommandLine())) pfc.node().erase(name);
  }
  for (const auto& [name, value] : keys) {
    if (!line->fromCommandLine()) pfc.refuseBeside("dcb", {name});
    pfc.node().erase(name);
    Node scalar = Node::scalar(value);
    scalar.place = line->place;
    scalar.path = line->path;
    check(scalar, *pfc.key().member(name));
    pfc.node().put(name, scalar);
  }
  noteDcbLimits(pfc, *line, commands, findings);
  pfc.node().erase("dcb");
}

void checkAlphaIndex(const Section& pfc, std::string_view model, Findings& findings) {
  const Node* index = pfc.given("alpha_index");
  if (index == nullptr || !cloud_engine::isModel(model) || cloud_engine::kIndex.holds(index->count)) return;
  findings.add({"switch-syntax", Severity::Error, index->path,
                fmt::format("The switch would refuse this, since {}.", indexProblem(model, index->count)),
                "Give the index that `display dcb pfc buffer` shows."});
}

}  // namespace fabsim::input

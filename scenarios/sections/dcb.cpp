#include "scenarios/sections/dcb.hpp"

#include <sstream>

#include "scenarios/format/check.hpp"

namespace fabsim::input {
namespace {

struct DcbLine {
  std::string queue, index, headroom;
};

DcbLine parse(const Node& line) {
  std::istringstream words(lowered(line.text));
  const auto next = [&] {
    std::string word;
    words >> word;
    return word;
  };
  const auto expect = [&](bool holds) {
    if (!holds)
      line.refuse("expected [dcb pfc buffer QUEUE] [xoff dynamic INDEX] [hdrm SIZE cells|bytes|kbytes]");
  };
  const auto number = [&] {
    std::string word = next();
    expect(digitsValue(word).has_value());
    return word;
  };
  DcbLine parsed;
  for (std::string word = next(); !word.empty(); word = next()) {
    if (word == "dcb" && parsed.queue.empty()) {
      expect(next() == "pfc" && next() == "buffer");
      parsed.queue = number();
    } else if (word == "xoff" && parsed.index.empty()) {
      expect(next() == "dynamic");
      parsed.index = number();
    } else {
      expect(word == "hdrm" && parsed.headroom.empty());
      parsed.headroom = number();
      const std::string unit = next();
      expect(unit == "cells" || unit == "bytes" || unit == "kbytes");
      parsed.headroom += unit == "cells" ? " cells" : unit == "kbytes" ? "KiB" : "";
    }
  }
  expect(!parsed.index.empty() || !parsed.headroom.empty());
  return parsed;
}

}  // namespace

void expandDcb(const Section& pfc, Findings& findings) {
  const Node* line = pfc.given("dcb");
  if (line == nullptr) return;
  const DcbLine parsed = parse(*line);
  const auto set = [&](std::string_view name, const std::string& value) {
    if (!line->fromCommandLine()) pfc.refuseBeside("dcb", {name});
    pfc.node().erase(name);
    Node scalar = Node::scalar(value);
    scalar.place = line->place;
    scalar.path = line->path;
    check(scalar, *pfc.key().member(name));
    pfc.node().put(name, scalar);
  };
  if (!parsed.queue.empty()) set("priorities", parsed.queue);
  if (!parsed.headroom.empty()) set("headroom", parsed.headroom);
  if (!parsed.index.empty()) {
    for (const char* name : {"alpha", "xoff", "xon"}) {
      if (line->fromCommandLine() && pfc.given(name) != nullptr && !pfc.given(name)->fromCommandLine())
        pfc.node().erase(name);
    }
    set("alpha_index", parsed.index);
    if (pfc.given("alpha_base") == nullptr) {
      findings.add(
          {"alpha-unconfirmed", Severity::Info, line->path,
           "Huawei's table of dynamic thresholds is unconfirmed: the true alpha may be twice this one.",
           "If you know the alpha of index 0, give it as alpha_base."});
    }
  }
  pfc.node().erase("dcb");
}

}  // namespace fabsim::input

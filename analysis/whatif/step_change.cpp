#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analysis/whatif/verdict.hpp"
#include "scenarios/format/text.hpp"

namespace fabsim::whatif {
namespace {

using explain::describeDuration;
using explain::StepCalls;
using explain::StepSummary;

// Calls whose time changes by less than this share are as they were.
constexpr double kCallsChanged = 0.01;

NcclChoice choiceOfCalls(const StepCalls& calls) {
  return {std::string(nccl::nameOf(calls.choice.algorithm)), std::string(nccl::nameOf(calls.choice.protocol)),
          calls.choice.channels};
}

std::vector<StepCalls> callsOfKind(const StepSummary& step, const std::string& kind) {
  std::vector<StepCalls> calls = step.calls;
  std::erase_if(calls, [&](const StepCalls& each) { return each.kind != kind; });
  return calls;
}

// The call that gains or loses most time in all, if both sides make the same ones. Empty if none changed.
std::string describeCallsOfPart(const PartChange& part, const StepSummary& before, const StepSummary& after) {
  const std::vector<StepCalls> old_calls = callsOfKind(before, part.after.name),
                               calls = callsOfKind(after, part.after.name);
  const auto same = [](const StepCalls& a, const StepCalls& b) {
    return a.sameCall(b) && a.count == b.count;
  };
  if (old_calls.empty() || calls.empty()) return "";
  if (!std::ranges::equal(old_calls, calls, same)) {
    return fmt::format(": it has other calls, which run for {} instead of {}",
                       describeDuration(part.after.calls_us), describeDuration(part.before.calls_us));
  }
  std::string text;
  double most = 0;
  for (std::size_t i = 0; i < calls.size(); ++i) {
    const double change = (calls[i].mean_us - old_calls[i].mean_us) * (part.growth() > 0 ? 1 : -1);
    if (change * calls[i].count <= most || change < kCallsChanged * old_calls[i].mean_us) continue;
    most = change * calls[i].count;
    const std::string other = describeOtherChoice(choiceOfCalls(old_calls[i]), choiceOfCalls(calls[i]));
    text = fmt::format(": its {} of {:.4g} MiB takes {} instead of {}{}", nameOf(calls[i].collective),
                       ratio(calls[i].size, mebibytes(1)), describeDuration(calls[i].mean_us),
                       describeDuration(old_calls[i].mean_us), other.empty() ? "" : ", with " + other);
  }
  return text;
}

std::string describeGrowth(const PartChange& part, const StepSummary& before, const StepSummary& after) {
  const std::string text =
      fmt::format("{} {} by {}{}.", part.after.describe(), part.growth() > 0 ? "grows" : "shrinks",
                  describeDuration(std::abs(part.growth())),
                  part.after.is_traffic ? describeCallsOfPart(part, before, after) : "");
  return input::uppered(text.substr(0, 1)) + text.substr(1);
}

// Empty unless its calls take another time, and that does not reach the step's.
std::string describeUnfelt(const PartChange& part, double step_us, bool named) {
  const double old_us = part.before.calls_us, new_us = part.after.calls_us;
  if (old_us == 0 || new_us == 0 || std::abs(new_us / old_us - 1) < kCallsChanged) return "";
  const double felt = part.growth() / (new_us - old_us);
  const std::string start =
      fmt::format("The {} calls run for {} instead of {}", input::oneLine(part.after.name),
                  describeDuration(new_us), describeDuration(old_us));
  if (felt < 0.5) {
    return fmt::format("{}, but {} of the difference is hidden behind computing or other waits.", start,
                       felt < 0.005 ? "all" : fmt::format("{:.0f}%", 100 * (1 - felt)));
  }
  return named ? ""
               : fmt::format("{}, but they are only {:.2g}% of the step.", start, 100 * new_us / step_us);
}

}  // namespace

std::vector<PartChange> changesOfParts(const StepSummary& before, const StepSummary& after) {
  std::vector<PartChange> parts;
  for (const StepSummary* side : {&before, &after}) {
    for (const explain::StepPart& part : side->parts) {
      if (part.is_traffic && part.calls_us == 0) continue;
      auto known =
          std::ranges::find(parts, part.label(), [](const PartChange& each) { return each.after.label(); });
      const explain::StepPart none{part.name, part.is_traffic};
      if (known == parts.end()) known = parts.insert(known, PartChange{none, none});
      (side == &before ? known->before : known->after) = part;
    }
  }
  // Steps of different batches are compared for equally many tokens.
  const double scale = before.tokens && after.tokens ? *after.tokens / *before.tokens : 1;
  for (PartChange& part : parts) {
    part.before.time_us *= scale;
    part.before.calls_us *= scale;
  }
  return parts;
}

std::string describeStepChange(const StepSummary& before, const StepSummary& after, bool time_changed) {
  constexpr std::size_t kMostNamed = 3;
  std::vector<std::string> sentences;
  if (before.tokens && after.tokens && before.tokens != after.tokens) {
    sentences.push_back(
        fmt::format("A step has {:.0f} tokens instead of {:.0f}, so the earlier parts are scaled to as many.",
                    *after.tokens, *before.tokens));
  }
  std::vector<PartChange> parts = changesOfParts(before, after);
  std::ranges::stable_sort(parts, std::greater(),
                           [](const PartChange& part) { return std::abs(part.growth()); });
  // Parts may also change a great deal and cancel.
  const double least = std::max(std::abs(parts.front().growth()) / 10,
                                (time_changed ? 0.1 : 1) * kStepResolution * after.time_us);
  const auto is_named = [&](std::size_t i) { return i < kMostNamed && std::abs(parts[i].growth()) > least; };
  for (std::size_t i = 0; i < parts.size() && is_named(i); ++i)
    sentences.push_back(describeGrowth(parts[i], before, after));
  for (std::size_t i = 0, unfelt = 0; i < parts.size() && unfelt < kMostNamed; ++i) {
    std::string sentence = describeUnfelt(parts[i], after.time_us, time_changed || is_named(i));
    if (sentence.empty()) continue;
    sentences.push_back(std::move(sentence));
    ++unfelt;
  }
  return fmt::format("{}", fmt::join(sentences, " "));
}

}  // namespace fabsim::whatif

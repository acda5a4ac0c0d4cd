#include "scenarios/import/traces/recording.hpp"

#include <algorithm>

#include "scenarios/format/text.hpp"
#include "scenarios/nccl_tests.hpp"

namespace fabsim::traces {
namespace {

constexpr int kMostRanks = 1 << 20;
constexpr std::size_t kMostGroups = 4096;
constexpr const char* kDigits = "0123456789";

// The number that starts at or after `from`.
std::optional<int> numberFrom(std::string_view text, std::size_t from) {
  text.remove_prefix(std::min(text.find_first_of(kDigits, from), text.size()));
  return rankOf(input::digitsValue(text.substr(0, text.find_first_not_of(kDigits))).value_or(-1));
}

std::optional<int> lastNumberIn(std::string_view text) {
  return numberFrom(text, text.find_last_not_of(kDigits, text.find_last_of(kDigits)) + 1);
}

}  // namespace

int Recording::groupNamed(const std::string& name) {
  const auto index = std::ranges::find(groups, name, &Group::name) - groups.begin();
  if (index == std::ssize(groups)) groups.push_back({name});
  if (groups.size() > kMostGroups)
    refuse(file, "has over " + std::to_string(kMostGroups) + " process groups");
  return static_cast<int>(index);
}

std::vector<int> Recording::ranksIn(const Data& list) const {
  std::vector<int> ranks;
  const auto add = [&](const Data& item) {
    const std::optional<int> member = rankOf(item);
    if (!member) refuse(file, "has a process group whose ranks are not a list of ranks");
    ranks.push_back(*member);
  };
  const std::string& text = textOf(list);
  if (list.is_array()) {
    std::ranges::for_each(list, add);
  } else if (text.size() > 2 && text.find("...") == std::string::npos) {
    for (const std::string_view item : input::split(std::string_view(text).substr(1, text.size() - 2), ','))
      add(input::digitsValue(input::trimmed(item)).value_or(-1));
  }
  return ranks;
}

void Recording::addGroups(const Data& config) {
  for (const Data& entry : config) {
    Group& group = groups[groupNamed(textOf(memberOf(entry, "pg_name")))];
    group.description = textOf(memberOf(entry, "pg_desc"));
    group.ranks = ranksIn(memberOf(entry, "ranks"));
    group.holds_all = memberOf(entry, "ranks") == Data::array();
  }
}

std::optional<RecordedCall> callNamed(std::string_view name) {
  using enum Collective;
  constexpr std::array<std::pair<std::string_view, Collective>, 11> kNames{{{"allreduce", AllReduce},
                                                                            {"barrier", AllReduce},
                                                                            {"allgather", AllGather},
                                                                            {"reducescatter", ReduceScatter},
                                                                            {"alltoall", AllToAll},
                                                                            {"broadcast", Broadcast},
                                                                            {"reduce", Reduce},
                                                                            {"gather", Gather},
                                                                            {"scatter", Scatter},
                                                                            {"send", SendRecv},
                                                                            {"recv", SendRecv}}};
  std::string plain = input::lowered(name.substr(name.find(':') + 1));
  std::erase(plain, '_');
  if (plain == "wait" || plain == "init" || plain == "coalesced") return std::nullopt;
  for (const auto& [start, collective] : kNames) {
    if (!plain.starts_with(start)) continue;
    RecordedCall call{.collective = collective, .sends = start == "send"};
    if (collective == SendRecv) call.peer_within_group = lastNumberIn(plain);
    return call;
  }
  return RecordedCall{.gap = "is of a kind that fabsim does not know"};
}

Bytes setType(RecordedCall& call, std::string_view type, double elements) {
  using enum DataType;
  // Types that NCCL lacks travel as several elements of one that it has.
  struct Spelling {
    std::string_view start;
    DataType type;
    int parts = 1;
  };
  constexpr std::array<Spelling, 23> kSpellings{{{"bfloat16", Bfloat16},
                                                 {"half", Half},
                                                 {"float8_e5m2", F8e5m2},
                                                 {"float8", F8e4m3},
                                                 {"float4", Uint8},
                                                 {"float", Float},
                                                 {"double", Double},
                                                 {"long", Int64},
                                                 {"int", Int32},
                                                 {"short", Uint8, 2},
                                                 {"byte", Uint8},
                                                 {"bool", Uint8},
                                                 {"char", Int8},
                                                 {"signed char", Int8},
                                                 {"unsigned char", Uint8},
                                                 {"uint16", Uint8, 2},
                                                 {"uint32", Uint32},
                                                 {"uint64", Uint64},
                                                 {"complexhalf", Half, 2},
                                                 {"complexfloat", Float, 2},
                                                 {"complex<float", Float, 2},
                                                 {"complexdouble", Double, 2},
                                                 {"complex<double", Double, 2}}};
  constexpr double kMostElements = 1e12;
  const std::string plain = input::lowered(type.substr(type.starts_with("c10::") ? 5 : 0));
  const auto* spelling =
      std::ranges::find_if(kSpellings, [&](const Spelling& each) { return plain.starts_with(each.start); });
  if (spelling == kSpellings.end() || !(elements >= 0 && elements < kMostElements)) {
    call.gap =
        "has no size or type that can be read; record with a recent PyTorch, or with record_shapes=True";
    return {};
  }
  call.type = spelling->type;
  return sizeOf(call.type) * spelling->parts * static_cast<std::int64_t>(elements);
}

double elementsOf(const Data& dimensions) {
  if (!dimensions.is_array()) return -1;
  const bool several = !dimensions.empty() && dimensions.front().is_array();
  double elements = several ? 0 : 1;
  for (const Data& item : dimensions)
    several ? elements += elementsOf(item) : elements *= static_cast<double>(integerOf(item).value_or(-1));
  return elements;
}

std::optional<int> rankInName(const std::filesystem::path& file) {
  const std::string name = input::lowered(file.filename().string());
  const std::size_t word = name.rfind("rank");
  if (word != std::string::npos && name.find_first_of(kDigits, word) <= word + 5)
    return numberFrom(name, word);
  return lastNumberIn(name);
}

std::optional<int> rankOf(const Data& value) {
  const std::int64_t rank = integerOf(value).value_or(-1);
  return rank >= 0 && rank < kMostRanks ? std::optional(static_cast<int>(rank)) : std::nullopt;
}

// The cap keeps a damaged file's times in range; a step that has one is refused as too long.
Time fromMicroseconds(double time) { return Time(roundToNearest(std::clamp(time, 0.0, 1e10) * 1e6)); }

}  // namespace fabsim::traces

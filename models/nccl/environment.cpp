#include "models/nccl/environment.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <limits>
#include <numeric>
#include <span>

#include "models/nccl/variable_names.hpp"

namespace fabsim::nccl {
namespace {

using Names = std::span<const std::string_view>;

// Each in the order of its enumeration.
constexpr std::array<std::string_view, 7> kAlgorithmNames = {
    "Tree", "Ring", "CollNetDirect", "CollNetChain", "NVLS", "NVLSTree", "PAT"};
constexpr std::array<std::string_view, 3> kProtocolNames = {"LL", "LL128", "Simple"};
constexpr std::array<std::string_view, 5> kCollectiveNames = {"AllReduce", "AllGather", "ReduceScatter",
                                                              "Broadcast", "Reduce"};

struct Variable {
  const SourceMap& source;
  std::string key;
  std::string_view name, value;

  [[noreturn]] void refuse(std::string_view cause) const { source.refuse(key, cause); }
};

// NCCL skips empty pieces too.
std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  while (!text.empty()) {
    const auto end = std::min(text.find(separator), text.size());
    if (end > 0) pieces.push_back(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return pieces;
}

bool sameIgnoringCase(std::string_view a, std::string_view b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                    [](unsigned char x, unsigned char y) { return std::tolower(x) == std::tolower(y); });
}

std::string nearestName(std::string_view word, const std::vector<std::string>& names) {
  const auto distance = [&](const std::string& name) {
    std::vector<int> row(name.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (const char letter : word) {
      int diagonal = row[0]++;
      for (std::size_t i = 1; i < row.size(); ++i) {
        const int replaced = diagonal + (std::tolower(letter) == std::tolower(name[i - 1]) ? 0 : 1);
        diagonal = row[i];
        row[i] = std::min({replaced, row[i] + 1, row[i - 1] + 1});
      }
    }
    return row.back();
  };
  return *std::min_element(names.begin(), names.end(),
                           [&](const auto& a, const auto& b) { return distance(a) < distance(b); });
}

int indexOf(const Variable& variable, std::string_view word, Names names) {
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (sameIgnoringCase(word, names[i])) return static_cast<int>(i);
  }
  if (word.find(' ') != std::string_view::npos) {
    variable.refuse(fmt::format("NCCL rejects '{}': it takes the space for part of a name", word));
  }
  variable.refuse(fmt::format("NCCL rejects '{}'; did you mean {}? It knows {}", word,
                              nearestName(word, {names.begin(), names.end()}), fmt::join(names, ", ")));
}

template <class Enum>
std::set<Enum> allOf(Names names) {
  std::set<Enum> all;
  for (std::size_t i = 0; i < names.size(); ++i) all.insert(static_cast<Enum>(i));
  return all;
}

// "a,b", or "^a,b" for all the others.
template <class Enum>
std::set<Enum> readList(const Variable& variable, std::string_view list, Names names) {
  const bool inverted = list.starts_with('^');
  std::set<Enum> chosen = inverted ? allOf<Enum>(names) : std::set<Enum>();
  for (const std::string_view word : split(list.substr(inverted ? 1 : 0), ',')) {
    const auto named = static_cast<Enum>(indexOf(variable, word, names));
    if (inverted) {
      chosen.erase(named);
    } else {
      chosen.insert(named);
    }
  }
  return chosen;
}

// "list;collective:list;...": the last entry that covers `collective`, if any does.
template <class Enum>
std::optional<std::set<Enum>> readSelection(const Variable& variable, Collective collective, Names names) {
  const auto entries = split(variable.value, ';');
  if (entries.empty()) variable.refuse("NCCL ignores an empty list; give one or leave the variable out");
  std::optional<std::set<Enum>> selection;
  for (const std::string_view entry : entries) {
    const auto fields = split(entry, ':');
    if (fields.empty() || fields.size() > 2) {
      variable.refuse(
          fmt::format("NCCL would misread '{}'; write collective:list and put ';' between entries", entry));
    }
    const bool for_all = fields.size() == 1;
    if (for_all && entry.data() != variable.value.data()) {
      variable.refuse(fmt::format("only the first entry may leave out the collective; write {}:{}",
                                  kCollectiveNames[static_cast<int>(collective)], entry));
    }
    const bool applies =
        for_all || static_cast<Collective>(indexOf(variable, fields.front(), kCollectiveNames)) == collective;
    auto list = readList<Enum>(variable, fields.back(), names);
    if (applies) selection = std::move(list);
  }
  return selection;
}

// NCCL reads numbers as C does, and drops whatever follows the digits.
int readNumber(const Variable& variable) {
  std::string_view digits = variable.value;
  if (digits.starts_with('+')) digits.remove_prefix(1);
  const bool hexadecimal = digits.starts_with("0x") || digits.starts_with("0X");
  if (hexadecimal) digits.remove_prefix(2);
  int number = 0;
  const char* const end = digits.data() + digits.size();
  const auto [stop, error] = std::from_chars(digits.data(), end, number, hexadecimal ? 16 : 10);
  if (error == std::errc::invalid_argument)
    variable.refuse(fmt::format("'{}' is not a number", variable.value));
  if (error != std::errc() || number < 0) {
    variable.refuse(
        fmt::format("{} is not between 0 and {}", variable.value, std::numeric_limits<int>::max()));
  }
  if (!hexadecimal && number != 0 && digits.starts_with('0')) {
    variable.refuse(fmt::format("NCCL would read '{}' as octal; drop the leading zero", variable.value));
  }
  if (stop != end) {
    variable.refuse(fmt::format("NCCL would read '{}' as {}; write a whole number without a unit",
                                variable.value, number));
  }
  return number;
}

Bytes readBufferSize(const Variable& variable) {
  constexpr int kSmallest = 4096;
  constexpr int kAlignment = 32;
  const int bytes = readNumber(variable);
  if (bytes < kSmallest) {
    variable.refuse(
        fmt::format("{} bytes is too small: NCCL needs {} for eight slots of 512", bytes, kSmallest));
  }
  if (bytes % kAlignment != 0) {
    variable.refuse(fmt::format(
        "{} is not a multiple of {}, so NCCL's eight slots would not hold whole floats", bytes, kAlignment));
  }
  return Bytes(bytes);
}

int readChannelCount(const Variable& variable, int least, std::vector<Finding>& findings) {
  const int asked = readNumber(variable);
  const int taken = std::clamp(asked, least, kMaxChannels);
  if (taken != asked) {
    findings.push_back({"channel-limit", Severity::Warning, variable.key,
                        fmt::format("NCCL takes {}={} as {}.", variable.name, asked, taken),
                        fmt::format("Set it between {} and {}.", least, kMaxChannels)});
  }
  return taken;
}

void refuseUnlessHarmless(const Variable& variable) {
  const auto& names = variableNames();
  if (std::find(names.begin(), names.end(), variable.name) == names.end()) {
    variable.refuse(
        fmt::format("NCCL 2.28 has no such variable; did you mean {}?", nearestName(variable.name, names)));
  }
  const bool only_logs = variable.name.starts_with("NCCL_DEBUG");
  const bool read_by_the_loader = variable.name == "NCCL_IB_TC";
  if (!only_logs && !read_by_the_loader) {
    variable.refuse(
        "this variable is not modelled yet; those that are: NCCL_ALGO, NCCL_PROTO, NCCL_BUFFSIZE, "
        "NCCL_MIN_NCHANNELS, NCCL_MAX_NCHANNELS, NCCL_IB_TC");
  }
}

void apply(const Variable& variable, Collective collective, Environment& environment) {
  if (variable.name == "NCCL_ALGO") {
    environment.algorithms =
        readSelection<NamedAlgorithm>(variable, collective, kAlgorithmNames).value_or(environment.algorithms);
  } else if (variable.name == "NCCL_PROTO") {
    environment.protocols = readSelection<Protocol>(variable, collective, kProtocolNames);
    if (environment.protocols && environment.protocols->empty()) {
      variable.refuse("leaves the job's collective no protocol, so NCCL fails");
    }
  } else if (variable.name == "NCCL_BUFFSIZE") {
    environment.simple_buffer = readBufferSize(variable);
  } else if (variable.name == "NCCL_MIN_NCHANNELS") {
    environment.min_channels = readChannelCount(variable, 0, environment.findings);
  } else if (variable.name == "NCCL_MAX_NCHANNELS") {
    environment.max_channels = readChannelCount(variable, 1, environment.findings);
  } else {
    refuseUnlessHarmless(variable);
  }
}

}  // namespace

std::string_view nameOf(NamedAlgorithm algorithm) { return kAlgorithmNames[static_cast<int>(algorithm)]; }

Environment readEnvironment(const SourceMap& source, const Job& job) {
  const auto& work = std::get<CollectiveJob>(job.work);
  Environment environment;
  environment.algorithms = allOf<NamedAlgorithm>(kAlgorithmNames);
  for (const auto& [name, value] : work.env) {
    apply({source, fmt::format("{}.env.{}", job.key, name), name, value}, work.collective, environment);
  }
  return environment;
}

}  // namespace fabsim::nccl

#include "models/nccl/environment.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <limits>
#include <span>

#include "models/nccl/variable_names.hpp"
#include "scenarios/format/text.hpp"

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

// NCCL skips empty pieces.
input::Words piecesOf(std::string_view text, char separator) {
  input::Words pieces = input::split(text, separator);
  std::erase(pieces, "");
  return pieces;
}

int indexOf(const Variable& variable, std::string_view word, Names names) {
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (input::equalIgnoringCase(word, names[i])) return static_cast<int>(i);
  }
  const std::string advice = word.find(' ') == std::string_view::npos
                                 ? input::suggestion(word, {names.begin(), names.end()})
                                 : ": it takes the space for part of a name";
  variable.refuse(fmt::format("NCCL rejects '{}'{}", input::excerpt(word), advice));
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
  for (const std::string_view word : piecesOf(list.substr(inverted ? 1 : 0), ',')) {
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
  const auto entries = piecesOf(variable.value, ';');
  if (entries.empty()) variable.refuse("NCCL ignores an empty list; give one or leave the variable out");
  std::optional<std::set<Enum>> selection;
  for (const std::string_view entry : entries) {
    const auto fields = piecesOf(entry, ':');
    if (fields.empty() || fields.size() > 2) {
      variable.refuse(
          fmt::format("NCCL would misread '{}'; write collective:list and put ';' between entries",
                      input::excerpt(entry)));
    }
    const bool for_all = fields.size() == 1;
    if (for_all && entry.data() != variable.value.data()) {
      variable.refuse(fmt::format("only the first entry may leave out the collective; write {}:{}",
                                  kCollectiveNames[static_cast<int>(collective)], input::excerpt(entry)));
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
  const std::string shown = input::excerpt(variable.value);
  std::string_view digits = variable.value;
  if (digits.starts_with('+')) digits.remove_prefix(1);
  const bool hexadecimal = digits.starts_with("0x") || digits.starts_with("0X");
  if (hexadecimal) digits.remove_prefix(2);
  int number = 0;
  const char* const end = digits.data() + digits.size();
  const auto [stop, error] = std::from_chars(digits.data(), end, number, hexadecimal ? 16 : 10);
  if (error == std::errc::invalid_argument) variable.refuse(fmt::format("'{}' is not a number", shown));
  if (error != std::errc() || number < 0) {
    variable.refuse(fmt::format("{} is not between 0 and {}", shown, std::numeric_limits<int>::max()));
  }
  if (!hexadecimal && number != 0 && digits.starts_with('0')) {
    variable.refuse(fmt::format("NCCL would read '{}' as octal; drop the leading zero", shown));
  }
  if (stop != end) {
    variable.refuse(
        fmt::format("NCCL would read '{}' as {}; write a whole number without a unit", shown, number));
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

int readBetween(const Variable& variable, int least, int most) {
  const int number = readNumber(variable);
  if (number < least || number > most)
    variable.refuse(fmt::format("{} is not between {} and {}", number, least, most));
  return number;
}

int readRetryCount(const Variable& variable, std::vector<Finding>& findings) {
  const int asked = readNumber(variable);
  const int taken = asked % 8;
  if (taken != asked) {
    findings.push_back({"retry-count-wraps", Severity::Warning, variable.key,
                        fmt::format("The retry count has three bits, so {}={} means {} retries.",
                                    variable.name, asked, taken),
                        "Set it to 7 for the most retries, and raise NCCL_IB_TIMEOUT to wait longer."});
  }
  return taken;
}

void refuseUnlessHarmless(const Variable& variable) {
  const input::Words names = variableNames();
  if (std::find(names.begin(), names.end(), variable.name) == names.end()) {
    variable.refuse("NCCL 2.28 has no such variable" + input::suggestion(variable.name, names));
  }
  const bool only_logs = variable.name.starts_with("NCCL_DEBUG");
  const bool read_by_the_loader = variable.name == "NCCL_IB_TC";
  if (!only_logs && !read_by_the_loader) {
    variable.refuse(
        "this variable is not modelled yet; those that are: NCCL_ALGO, NCCL_PROTO, NCCL_BUFFSIZE, "
        "NCCL_MIN_NCHANNELS, NCCL_MAX_NCHANNELS, NCCL_IB_TC, NCCL_IB_SL, NCCL_IB_TIMEOUT, "
        "NCCL_IB_RETRY_CNT, NCCL_IB_QPS_PER_CONNECTION, NCCL_IB_SPLIT_DATA_ON_QPS");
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
  } else if (variable.name == "NCCL_IB_SL") {
    environment.transport.service_level = readBetween(variable, 0, kServiceLevels - 1);
  } else if (variable.name == "NCCL_IB_TIMEOUT") {
    environment.transport.timeout = readBetween(variable, 0, 31);
  } else if (variable.name == "NCCL_IB_RETRY_CNT") {
    environment.transport.retry_count = readRetryCount(variable, environment.findings);
  } else if (variable.name == "NCCL_IB_QPS_PER_CONNECTION") {
    environment.queue_pairs = readBetween(variable, 1, 128);
  } else if (variable.name == "NCCL_IB_SPLIT_DATA_ON_QPS") {
    environment.splits_data = readBetween(variable, 0, 1) == 1;
  } else {
    refuseUnlessHarmless(variable);
  }
}

void noteInertVariables(const Job& job, FabricType fabric, Environment& environment) {
  const auto inert = [&](std::string_view name, std::string_view because, const char* fix) {
    const std::string key = fmt::format("{}.env.{}", job.key, name);
    environment.findings.push_back(
        {"inert", Severity::Warning, key, fmt::format("{} has no effect, because {}.", key, because), fix});
  };
  if (fabric == FabricType::Roce && environment.transport.service_level != 0) {
    inert("NCCL_IB_SL", "RoCE chooses a priority by traffic class", "Set NCCL_IB_TC instead.");
  }
  if (fabric == FabricType::InfiniBand && std::get<CollectiveJob>(job.work).traffic_class != 0) {
    inert("NCCL_IB_TC", "InfiniBand chooses a lane by service level", "Set NCCL_IB_SL instead.");
  }
  if (environment.splits_data && environment.queue_pairs == 1) {
    inert("NCCL_IB_SPLIT_DATA_ON_QPS", "each connection has one queue pair",
          "Raise NCCL_IB_QPS_PER_CONNECTION, or remove it.");
  }
}

}  // namespace

std::string_view nameOf(NamedAlgorithm algorithm) { return kAlgorithmNames[static_cast<int>(algorithm)]; }

Environment readEnvironment(const SourceMap& source, const Job& job, FabricType fabric) {
  const auto& work = std::get<CollectiveJob>(job.work);
  Environment environment;
  environment.algorithms = allOf<NamedAlgorithm>(kAlgorithmNames);
  for (const auto& [name, value] : work.env) {
    apply({source, fmt::format("{}.env.{}", job.key, name), name, value}, work.collective, environment);
  }
  noteInertVariables(job, fabric, environment);
  return environment;
}

}  // namespace fabsim::nccl

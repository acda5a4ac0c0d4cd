#pragma once

#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "models/nccl/distance.hpp"
#include "scenarios/scenario.hpp"

namespace fabsim::nccl {

// NCCL_IB_HCA's and NCCL_SOCKET_IFNAME's form: [^][=]name[:port],...
struct NameFilter {
  struct Entry {
    std::string name;
    std::optional<int> port;
  };

  bool inverted = false;
  bool exact = false;  // else a name is a prefix
  std::vector<Entry> entries;

  bool matches(const Entry& entry, std::string_view name) const {
    return exact ? name == entry.name : name.starts_with(entry.name);
  }
  bool selects(std::string_view name, int port) const;  // ports count from 1
};

// One variable's text, read as NCCL reads it. What NCCL would reject, ignore or misread is refused.
struct Variable {
  using Names = std::span<const std::string_view>;

  const SourceMap& source;
  std::string key;
  std::string_view name, value;

  [[noreturn]] void refuse(std::string_view cause) const { source.refuse(key, cause); }

  int number() const;
  int between(int least, int most) const;
  bool flag() const { return between(0, 1) == 1; }
  Bytes size(int least, int multiple_of) const;
  Distance level() const;
  NameFilter filter() const;

  // "list;collective:list;...": the indices in `names` of the last entry that covers `collective`, if any
  // does.
  std::optional<std::set<int>> selection(Collective collective, Names names) const;
};

}  // namespace fabsim::nccl

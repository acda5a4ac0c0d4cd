#include "scenarios/sections/host.hpp"

#include <fmt/core.h>

#include "scenarios/sections/gpus.hpp"
#include "scenarios/sections/names.hpp"

namespace fabsim::input {
namespace {

// Each listed NIC gains its name, and the defaults in which it differs from `nic`.
std::vector<Nic> readListedNics(const Section& host, const Node& given, const Node& resolved,
                                const NicContext& context) {
  std::vector<Nic> nics;
  Names names;
  for (const Section& item : host.items("nics")) {
    const Node& name = item.getOr("name", fmt::format("mlx5_{}", nics.size()));
    names.add(name, name.text);
    Node own = given;
    merge(own, item.node(), &item.key());
    context.findings.maskedSettings(given, own, item.node());
    nics.push_back(readNic(Section(own, item.key(), host.factory()), context));
    nics.back().name = name.text;
    merge(item.node(), differences(own, resolved), &item.key());
  }
  return nics;
}

std::vector<Nic> readNics(const Section& host, int gpus, const NicContext& context) {
  const Section shared = host.section("nic");
  Node given = shared.node();
  given.put("speed", host.get("speed"));
  given.put("pcie", host.get("pcie"));

  const Node& count = host.getOr("nics", gpus);
  Findings unused;  // a list may replace any shared setting, so its NICs report for themselves
  Node resolved = given;
  const Nic nic =
      readNic(Section(resolved, host.key().member("nics")->item.front(), host.factory()),
              {context.fabric, context.cable, context.measured, count.isList() ? unused : context.findings});
  shared.node() = resolved;
  shared.node().erase("speed");
  shared.node().erase("pcie");
  if (count.isList()) return readListedNics(host, given, resolved, context);

  std::vector<Nic> nics(count.count, nic);
  for (std::size_t i = 0; i < nics.size(); ++i) nics[i].name = fmt::format("mlx5_{}", i);
  return nics;
}

}  // namespace

Host readOneHost(const Section& section, const NicContext& context) {
  Host host = readGpus(section);
  host.nics = readNics(section, host.gpus, context);
  const int switches = static_cast<int>(divideRoundingUp(host.gpus, host.gpus_per_pcie_switch));
  for (int gpu = 0; gpu < host.gpus; ++gpu)
    host.gpu_numa.push_back(2 * (gpu / host.gpus_per_pcie_switch) / switches);
  for (std::size_t i = 0; i < host.nics.size(); ++i) {
    const std::size_t gpu = i * host.gpus / host.nics.size();
    host.nics[i].pcie_switch = static_cast<int>(gpu) / host.gpus_per_pcie_switch;
    host.nics[i].numa = host.gpu_numa[gpu];
  }
  return host;
}

int findNic(const Node& where, std::string_view text, const Host& host) {
  const auto index = digitsValue(text);
  if (index && *index < std::ssize(host.nics)) return static_cast<int>(*index);
  if (index)
    where.refuse(
        fmt::format("{} has no NIC {}; its NICs are 0 to {}", host.name, *index, host.nics.size() - 1));
  Words names;
  for (const Nic& nic : host.nics) {
    if (equalIgnoringCase(nic.name, text)) return static_cast<int>(names.size());
    names.emplace_back(nic.name);
  }
  where.refuse(fmt::format("{} has no NIC '{}'{}", host.name, excerpt(text), suggestion(text, names)));
}

}  // namespace fabsim::input

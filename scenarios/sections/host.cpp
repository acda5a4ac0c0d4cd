#include "scenarios/sections/host.hpp"

#include <fmt/core.h>

#include "scenarios/catalogue/catalogue.hpp"
#include "scenarios/format/check.hpp"
#include "scenarios/sections/names.hpp"

namespace fabsim::input {
namespace {

void fillFromCatalogue(const Section& host) {
  const std::string& model = host.section("gpu").get("model").text;
  for (const Figure& figure : gpuFigures(model)) {
    const Words names = split(figure.key, '.');
    Section section = host;
    for (std::size_t i = 0; i + 1 < names.size(); ++i) section = section.section(names[i]);
    section.getOr(names.back(), figure.value, fmt::format("catalogue: {} ({})", model, figure.source));
  }
}

ProtocolTiming readProtocol(const Section& section) {
  return {section.get("step").as<Time>(), section.get("hop").as<Time>(),
          gigabytesPerSecond(section.get("copy_GBps").real)};
}

Gpu readGpu(const Section& section) {
  return {.model = section.get("model").text,
          .compute_capability = section.get("compute_capability").as<int>(),
          .nvlinks = section.get("nvlinks").as<int>(),
          .nvlink_rate = gigabytesPerSecond(section.get("nvlink_GBps").real),
          .launch = section.get("launch").as<Time>(),
          .ll = readProtocol(section.section("ll")),
          .ll128 = readProtocol(section.section("ll128")),
          .simple = readProtocol(section.section("simple"))};
}

Proxy readProxy(const Section& section) {
  return {section.get("handoff").as<Time>(), section.get("post").as<Time>(), section.get("flush").as<Time>(),
          gigabytesPerSecond(section.get("flag_scan_GBps").real)};
}

void checkInterconnect(const Section& section, const Host& host) {
  if (host.gpus == 1) return;
  if (const Node* given = section.given("interconnect"); given != nullptr && given->text != "nvswitch") {
    refuseAsNotModelled(*given, fmt::format("{} between several GPUs", given->text));
  }
  if (host.gpu.nvlinks == 0 || section.get("interconnect").text != "nvswitch") {
    refuseAsNotModelled(section.section("gpu").node(),
                        fmt::format("a host of {} GPUs without NVSwitch", host.gpus));
  }
}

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
  fillFromCatalogue(section);
  section.fillDefaults();
  Host host;
  host.gpu = readGpu(section.section("gpu"));
  host.gpus = section.get("gpus").as<int>();
  host.gpus_per_pcie_switch = section.get("gpus_per_pcie_switch").as<int>();
  host.cpu = section.get("cpu").text == "amd" ? CpuVendor::Amd : CpuVendor::Intel;
  host.proxy = readProxy(section.section("proxy"));
  checkInterconnect(section, host);
  host.nics = readNics(section, host.gpus, context);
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

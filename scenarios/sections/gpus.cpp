#include "scenarios/sections/gpus.hpp"

#include <fmt/core.h>

#include "scenarios/catalogue/catalogue.hpp"
#include "scenarios/format/check.hpp"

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

}  // namespace

Host readGpus(const Section& section) {
  fillFromCatalogue(section);
  section.fillDefaults();
  Host host;
  host.gpu = readGpu(section.section("gpu"));
  host.gpus = section.get("gpus").as<int>();
  host.gpus_per_pcie_switch = section.get("gpus_per_pcie_switch").as<int>();
  host.cpu = section.get("cpu").text == "amd" ? CpuVendor::Amd : CpuVendor::Intel;
  host.proxy = readProxy(section.section("proxy"));
  checkInterconnect(section, host);
  return host;
}

}  // namespace fabsim::input

#include "scenarios/sections/switch_model.hpp"

#include <fmt/core.h>

#include "scenarios/catalogue/catalogue.hpp"

namespace fabsim::input {
namespace {

// Empty for an Ethernet switch of no particular model.
std::string_view modelOf(const Section& section, FabricType type) {
  if (const Node* model = section.given("model")) return model->text;
  return type == FabricType::InfiniBand ? "Quantum" : "";
}

void checkType(const Section& section, const Figure& needed, FabricType type) {
  const bool infiniband = needed.value == "infiniband";
  if (infiniband == (type == FabricType::InfiniBand)) return;
  const Node& model = section.get("model");
  model.refuse(fmt::format("{} is an {} switch, which needs fabric.type {}", model.text,
                           infiniband ? "InfiniBand" : "Ethernet", needed.value));
}

}  // namespace

void fillFromSwitchModel(const Section& section, FabricType type) {
  const std::string_view model = modelOf(section, type);
  if (model.empty()) return;
  for (const Figure& figure : switchFigures(model)) {
    const std::string origin = fmt::format("catalogue: {} ({})", model, figure.source);
    if (figure.key == "type") {
      checkType(section, figure, type);
    } else if (figure.key == "pfc.xon_offset") {
      // Fixed thresholds have no offset.
      const Section pfc = section.section("pfc");
      if (pfc.given("xoff") == nullptr) pfc.getOr("xon_offset", figure.value, origin);
    } else if (figure.key == "pfc.alpha_base") {
      const Section pfc = section.section("pfc");
      if (pfc.given("alpha_index") != nullptr) pfc.getOr("alpha_base", figure.value, origin);
    } else {
      section.getOr(figure.key, figure.value, origin);
    }
  }
}

const Node* changedFromSwitchModel(const Section& section, FabricType type, std::string_view name) {
  if (const std::string_view model = modelOf(section, type); !model.empty()) {
    for (const Figure& figure : switchFigures(model)) {
      if (figure.key == name) return section.changedFrom(name, figure.value);
    }
  }
  return section.changed(name);
}

}  // namespace fabsim::input

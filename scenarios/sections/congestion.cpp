#include <fmt/core.h>

#include "scenarios/sections/ports.hpp"

namespace fabsim::input {

std::optional<Dcqcn> readDcqcn(const Section& nic, FabricType type) {
  const Node& choice = nic.getOr("congestion_control", type == FabricType::Roce ? "dcqcn" : "none");
  if (choice.text == "none") return std::nullopt;
  if (type != FabricType::Roce)
    choice.refuse("DCQCN runs on RoCE only; on InfiniBand or tcp give none or leave it out");

  const Section section = nic.section("congestion_control");
  const auto number = [&](std::string_view name) { return section.get(name).as<int>(); };
  const auto period = [&](std::string_view name) { return microseconds(number(name)); };
  const auto rate = [&](std::string_view name) { return Rate(section.get(name).count * 1'000'000); };
  return Dcqcn{.min_time_between_cnps = period("min_time_between_cnps"),
               .cnp_dscp = number("cnp_dscp"),
               .rate_reduce_monitor_period = period("rate_reduce_monitor_period"),
               .dce_tcp_rtt = period("dce_tcp_rtt"),
               .dce_tcp_g = number("dce_tcp_g"),
               .initial_alpha_value = number("initial_alpha_value"),
               .rpg_time_reset = period("rpg_time_reset"),
               .rpg_byte_reset = number("rpg_byte_reset"),
               .rpg_threshold = number("rpg_threshold"),
               .rpg_ai_rate = rate("rpg_ai_rate"),
               .rpg_hai_rate = rate("rpg_hai_rate"),
               .rpg_min_rate = rate("rpg_min_rate"),
               .rpg_gd = number("rpg_gd"),
               .rpg_min_dec_fac = number("rpg_min_dec_fac"),
               .clamp_tgt_rate = number("clamp_tgt_rate") == 1};
}

std::optional<Ecn> readEcn(const Section& switches, FabricType type) {
  const Node& choice = switches.factory()
                           ? switches.get("ecn")
                           : switches.getOr("ecn", type == FabricType::Roce ? "true" : "false");
  if (choice.text == "false") return std::nullopt;

  const Section section = switches.section("ecn");
  const Ecn ecn{section.get("kmin").as<Bytes>(), section.get("kmax").as<Bytes>(), section.get("pmax").real};
  if (ecn.kmin > ecn.kmax) {
    section.get(section.given("kmin") != nullptr ? "kmin" : "kmax")
        .refuse(fmt::format("kmin, {} bytes, is above kmax, {} bytes", ecn.kmin.count(), ecn.kmax.count()));
  }
  return ecn;
}

}  // namespace fabsim::input

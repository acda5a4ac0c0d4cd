#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "calibration/predict/predict.hpp"

namespace fabsim::calibration {
namespace {

using nccl::Algorithm;
using nccl::Protocol;
using enum Parameter::Kind;
using enum Parameter::Tie;
using R = const Route&;

bool kernel(R route) { return !route.flows; }
bool peers(R route) { return kernel(route) && route.algorithm == Algorithm::Peers; }
bool nvls(R route) { return route.algorithm == Algorithm::Nvls || route.algorithm == Algorithm::NvlsTree; }
bool divided(R route) {
  return kernel(route) && route.protocol == Protocol::Simple && !peers(route) &&
         route.algorithm != Algorithm::Ring && route.algorithm != Algorithm::Pat;
}
bool proxied(R route) { return kernel(route) && route.network; }
bool congested(R route) { return route.flows && route.congested; }

// Sends and receives choose a protocol for each peer.
template <Protocol Used>
bool uses(R route) {
  return kernel(route) && (route.protocol == Used || (peers(route) && Used != Protocol::LL128));
}

template <Protocol Used>
bool hops(R route) {
  return uses<Used>(route) && route.many_gpus;
}

// The usual values are round figures, of the order of the latencies and caps in NCCL's tuner or of what one
// H100 was timed at. They and the ties were chosen with the public sweeps in view.
constexpr auto kParameters = std::to_array<Parameter>({
    {"hosts.gpu.launch", Delay, 1, 50, [](R r) { return kernel(r) && !r.lengthy; }, 5, Waiting},
    {"hosts.gpu.dispatch", Delay, 0.1, 50,
     [](R r) { return kernel(r) && !r.lengthy && !peers(r) && r.protocol != Protocol::LL; }, 4, Waiting},
    {"hosts.gpu.load", Delay, 0.05, 5, [](R r) { return uses<Protocol::LL>(r) || uses<Protocol::LL128>(r); },
     0.4, Own},
    {"hosts.gpu.fence", Delay, 0.1, 30,
     [](R r) { return proxied(r) && (peers(r) || r.protocol != Protocol::LL); }, 6},
    {"hosts.gpu.enqueue", Delay, 0.5, 50, [](R r) { return kernel(r) && r.brief; }, 5},
    {"hosts.gpu.enqueue_peer", Delay, 0.02, 5, [](R r) { return peers(r) && r.brief; }, 0.2},
    {"hosts.gpu.ll.step", Delay, 0.05, 5, uses<Protocol::LL>, 0.3, Waiting},
    {"hosts.gpu.ll.hop", Delay, 0.05, 5, hops<Protocol::LL>, 0.5, Own},
    {"hosts.gpu.ll.copy_GBps", Rate, 0.5, 200, uses<Protocol::LL>, 20, Clock},
    {"hosts.gpu.ll128.step", Delay, 0.05, 10, uses<Protocol::LL128>, 0.8, Waiting},
    {"hosts.gpu.ll128.hop", Delay, 0.05, 10, hops<Protocol::LL128>, 1, Waiting},
    {"hosts.gpu.ll128.copy_GBps", Rate, 2, 150, uses<Protocol::LL128>, 25, Clock},
    {"hosts.gpu.simple.step", Delay, 0.05, 20, uses<Protocol::Simple>, 1.5, Waiting},
    {"hosts.gpu.simple.hop", Delay, 0.05, 20, hops<Protocol::Simple>, 1.9, Waiting},
    {"hosts.gpu.simple.copy_GBps", Rate, 2, 200, hops<Protocol::Simple>, 28, Own},
    {"hosts.gpu.local_GBps", Rate, 2, 400, kernel, 50, Clock},
    {"hosts.gpu.read_efficiency", Rate, 0.3, 1, [](R r) { return proxied(r) && r.protocol != Protocol::LL; },
     0.8, Share},
    {"hosts.gpu.peer_GBps", Rate, 2, 400, peers, 50, Own},
    {"hosts.gpu.nvlink_GBps", Rate, 5, 50, [](R r) { return r.nvlink; }, 20, Link},
    {"hosts.gpu.nvls_efficiency", Rate, 0.3, 1, nvls, 0.8, Share},
    {"hosts.gpu.nvls_GBps", Rate, 0.5, 100, nvls, 6, Clock},
    {"hosts.gpu.nvls_hop", Delay, 0.5, 100, nvls, 2, Waiting},
    {"hosts.gpu.warp_copy", Delay, 0.2, 10, [](R r) { return divided(r) || peers(r); }, 1.2, Own},
    {"hosts.gpu.warp_sum", Delay, 0.1, 10, [](R r) { return divided(r) && r.algorithm != Algorithm::Nvls; }},
    {"hosts.proxy.handoff", Delay, 0.1, 20, proxied, 1.25},
    {"hosts.proxy.post", Delay, 0.05, 20, proxied, 0.3},
    {"hosts.proxy.flush", Delay, 0.2, 20,
     [](R r) { return proxied(r) && !r.sockets && uses<Protocol::Simple>(r); }, 1.5},
    {"hosts.proxy.flag_scan_GBps", Rate, 0.5, 100,
     [](R r) { return proxied(r) && r.protocol != Protocol::Simple; }, 20},
    {"hosts.pcie_efficiency", Rate, 0.2, 1, [](R r) { return r.network || (r.many_gpus && !r.nvlink); }},
    {"hosts.tcp.thread_GBps", Rate, 0.05, 50, [](R r) { return r.sockets; }},
    {"hosts.tcp.latency", Delay, 0.5, 200, [](R r) { return r.sockets; }},
    // Collectives cannot tell it from the proxy's delays.
    {"hosts.nic.latency", Delay, 0.05, 10, [](R r) { return r.flows; }},
    {"hosts.nic.congestion_control.rpg_time_reset", WholePeriod, 10, 10000, congested},
    {"hosts.nic.congestion_control.rpg_ai_rate", WholeStep, 1, 10000, congested},
    {"hosts.nic.congestion_control.rpg_hai_rate", WholeStep, 5, 50000, congested},
});

}  // namespace

std::string Parameter::spell(double value, int digits) const {
  if (kind == Kind::WholePeriod || kind == Kind::WholeStep) return std::to_string(std::lround(value));
  // A scenario's times are whole picoseconds.
  const int decimals = std::clamp(digits - 1 - static_cast<int>(std::floor(std::log10(value))), 0, 6);
  return fmt::format("{:.{}f}{}", value, decimals, kind == Kind::Delay ? "us" : "");
}

std::span<const Parameter> parameters() { return kParameters; }

}  // namespace fabsim::calibration

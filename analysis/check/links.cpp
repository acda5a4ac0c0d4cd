#include <fmt/core.h>

#include "analysis/check/usage.hpp"

// What keeps a link below the rate of its likes: its speed, its credits or its errors.
namespace fabsim::check {
namespace {

// Assumed: a smaller loss of rate, or rarer losses of frames, are not worth a finding. At 400G the second is
// one frame in 80 s.
constexpr double kNearlyFull = 0.97;
constexpr double kNegligibleLoss = 1e-9;

using Kind = std::tuple<int, int, std::string_view>;  // the tiers of the two ends, and the network

Kind kindOf(const Usage& usage, PortRef link) {
  const Topology& topology = usage.topology;
  const PortRef lower = std::min(link, topology[link].peer);
  const int here = topology.devices[link.device].tier,
            there = topology.devices[topology[link].peer.device].tier;
  if (!topology.isHost(lower.device)) return {std::min(here, there), std::max(here, there), ""};
  return {0, 1, usage.cluster.settingsOf(topology.nicAt(lower)).network};
}

std::string keyOfSpeed(const Usage& usage, PortRef link) {
  const Topology& topology = usage.topology;
  if (!topology.isHost(link.device) ||
      usage.cluster.settingsOf(topology.nicAt(link)).speed > topology[link].speed) {
    const std::vector<LinkOverride>& changes = usage.scenario.fabric.link_overrides;
    const auto sets_speed = [](const LinkOverride& change) { return change.speed.has_value(); };
    return std::ranges::any_of(changes, sets_speed) ? "fabric.overrides" : "fabric.topology";
  }
  const std::string key = usage.nicKey(topology.nicAt(link), "speed");
  return key == "hosts.speed" ? "fabric.speed" : key;
}

void checkSpeeds(const Usage& usage, Report& report) {
  std::map<Kind, Rate> fastest;
  usage.topology.forEachCabledPort([&](PortRef link) {
    Rate& speed = fastest[kindOf(usage, link)];
    speed = std::max(speed, usage.topology[link].speed);
  });
  std::set<PortRef> slow;
  usage.forEachLink([&](PortRef link, const LinkTraffic& /*crossing*/) {
    if (usage.topology[link].speed < fastest.at(kindOf(usage, link)))
      slow.insert(std::min(link, usage.topology[link].peer));
  });
  for (const PortRef link : slow) {
    const Rate speed = usage.topology[link].speed, usual = fastest.at(kindOf(usage, link));
    report.offer("slow-port", keyOfSpeed(usage, link), ratio(usual, speed), [&] {
      return Report::Text{
          Severity::Warning,
          fmt::format("{} runs at {:g}G, and other such links at {:g}G. A collective that depends on "
                      "it slows to {:.0f}% of their pace.",
                      usage.nameOf(link), toGigabitsPerSecond(speed), toGigabitsPerSecond(usual),
                      100 * ratio(speed, usual)),
          "Check its cable and set both ends' speed, or keep the job off it."};
    });
  }
}

// Credits are spent and returned by whole packets, and a sender stops below those of the largest.
void checkCredits(const Usage& usage, PortRef link, const LinkTraffic& crossing, Report& report) {
  constexpr Bytes kBlock(64), kLargest(65 * 64), kMost = kibibytes(128);
  const Socket& socket = usage.topology[link];
  const Credits& credits = usage.cluster.settingsOfSwitch(socket.peer.device).credits;
  const Bytes frame(crossing.payload + kInfiniBandFraming.headers);
  const Bytes cost = kBlock * divideRoundingUp(frame, kBlock);
  const std::int64_t batch = std::max<std::int64_t>(divideRoundingUp(credits.update, cost), 1);
  const std::int64_t window = (std::min(credits.vl_buffer, kMost) - kLargest) / cost + 1;
  const Bytes cycle = bytesIn(creditRoundTrip(usage.cluster, link), socket.speed) + frame * batch;
  const double share = ratio(frame * (window / batch * batch), cycle);
  if (share >= kNearlyFull) return;
  const std::string key =
      usage.switchKey(socket.peer.device, "vl_buffer", [](const Switch& each) { return each.credits; });
  report.offer("credits-short", key, -share, [&] {
    const Bytes need = cost * (divideRoundingUp(cycle, frame * batch) * batch - 1) + kLargest;
    return Report::Text{
        Severity::Warning,
        fmt::format(
            "A lane of {} ({:g} m) runs out of credits before they return, and carries at most {:.0f} of the "
            "link's {:g} Gb/s.",
            usage.nameOf(link), toMetres(socket.length), share * toGigabitsPerSecond(socket.speed),
            toGigabitsPerSecond(socket.speed)),
        need <= kMost
            ? fmt::format("Give each lane {}KiB, as fewer lanes in use may allow, or shorten the cable.",
                          divideRoundingUp(need, kibibytes(1)))
            : "A lane's credits end at 128KiB, which is too few: shorten the cable, lower credit_update if "
              "it is set, or use several lanes or a long-haul mode."};
  });
}

void checkErrors(const Usage& usage, PortRef link, const LinkTraffic& crossing, Report& report) {
  const Socket& socket = usage.topology[link];
  if (socket.bit_error_rate == 0) return;
  const double loss = usage.cluster.codingOf(socket).frameLoss(crossing.payload);
  if (loss < kNegligibleLoss) return;
  const double with_best =
      LinkCoding(usage.scenario.fabric.type, socket.speed, Fec::ReedSolomon, socket.bit_error_rate)
          .frameLoss(crossing.payload);
  const bool has_better = with_best < kNegligibleLoss && socket.speed != gigabitsPerSecond(10) &&
                          socket.speed != gigabitsPerSecond(40);
  const Fabric& fabric = usage.scenario.fabric;
  const bool own = has_better ? socket.fec != fabric.fec : socket.bit_error_rate != fabric.bit_error_rate;
  report.offer(
      "link-errors",
      own          ? "fabric.overrides"
      : has_better ? "fabric.fec"
                   : "fabric.ber",
      loss, [&] {
        return Report::Text{
            Severity::Warning,
            fmt::format("At a bit error rate of {:g}, {} loses one full packet in {:.3g}. Each costs a "
                        "retransmission, and some a timeout.",
                        socket.bit_error_rate, usage.nameOf(link), 1 / loss),
            has_better ? "Use fec: rs, which corrects these errors for at most 0.25 us a link."
                       : "Clean or replace the cable: no FEC of this link corrects so many errors."};
      });
}

}  // namespace

void checkLinks(const Usage& usage, Report& report) {
  checkSpeeds(usage, report);
  report.close("links");
  usage.forEachLink([&](PortRef link, const LinkTraffic& crossing) {
    if (usage.scenario.fabric.type == FabricType::InfiniBand) checkCredits(usage, link, crossing, report);
    checkErrors(usage, link, crossing, report);
  });
  report.close("sending ports");
  checkTimers(usage, report);
  checkFaults(usage, report);
}

}  // namespace fabsim::check

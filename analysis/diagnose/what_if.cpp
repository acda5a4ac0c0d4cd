#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "analysis/diagnose/subject.hpp"
#include "calibration/predict/predict.hpp"
#include "models/shortcuts/cost.hpp"
#include "scenarios/nccl_tests.hpp"

namespace fabsim::diagnosis {

WhatIf::Loaded::Loaded(Scenario given, std::string forced)
    : scenario(std::move(given)),
      cluster(scenario),
      name(std::move(forced)),
      needs_packets(settingAgainstShortcuts(cluster).has_value()) {}

WhatIf::WhatIf(const Subject& subject, Settings settings, Budget budget)
    : subject_(subject),
      settings_(std::move(settings)),
      budget_(budget),
      question_(fmt::format("{} {} {} {} {} {}", subject.compared.file.string(),
                            std::hash<std::string>()(subject.compared.yaml),
                            fmt::join(subject.compared.settings, " "), fmt::join(settings_, " "),
                            budget.messages, budget.packets)) {}

WhatIf::Loaded& WhatIf::own() {
  if (!own_) own_ = std::make_unique<Loaded>(subject_.baseline.with(settings_).scenario, "");
  return *own_;
}

CurvePoint WhatIf::remembered(std::size_t index, Fidelity fidelity) {
  const std::int64_t bytes = subject_.measured[index].bytes;
  return subject_.simulations.get(fmt::format("{} at {} {}", question_, bytes, static_cast<int>(fidelity)),
                                  [&] { return withinBudget(bytes, fidelity); });
}

CurvePoint WhatIf::at(std::size_t index) {
  if (subject_.job() == nullptr) return withoutNccl()[index];
  return remembered(index, Fidelity::Fast);
}

Curve WhatIf::curve() {
  Curve points;
  for (std::size_t i = 0; i < subject_.measured.size(); ++i) points.push_back(at(i));
  return points;
}

Curve WhatIf::carefulCurve() {
  Curve points = curve();
  for (std::size_t i = 0; i < points.size(); ++i) {
    if (!points[i].congested) continue;
    const CurvePoint careful = remembered(i, Fidelity::Auto);
    // A line through smaller sizes may miss what the whole size showed even without congestion.
    if (!careful.extended || careful.time_us > points[i].time_us) points[i] = careful;
  }
  return points;
}

// One simulation times all flows, and writes are cheap.
const Curve& WhatIf::withoutNccl() {
  if (!without_nccl_.empty()) return without_nccl_;
  calibration::Case changed = subject_.compared;
  changed.yaml = subject_.baseline.fileWith(settings_);
  changed.settings.clear();
  const std::vector<calibration::Prediction> times =
      calibration::predict({{&changed, changed.observations, {}}}, {.interrupt = subject_.interrupt})[0];
  for (std::size_t i = 0; i < times.size(); ++i)
    without_nccl_.push_back({changed.observations[i].bytes, times[i].time_us});
  return without_nccl_;
}

double WhatIf::costOf(const Loaded& variant, Bytes size, bool packets) const {
  return packets ? secondsOfPackets(variant.cluster, size)
                 : secondsOfMessages(variant.cluster, size, budget_.messages);
}

// A size that costs too much lies on the line through two smaller ones, which are still limited by bandwidth.
CurvePoint WhatIf::withinBudget(std::int64_t bytes, Fidelity fidelity) {
  const CollectiveJob& job = *subject_.job();
  const int ranks = cluster().communicator(0).ranks;
  const Bytes size = std::max(Bytes(bytes), hasBlocks(job.collective) ? Bytes(16) * ranks : sizeOf(job.type));
  const bool packets = own().needs_packets || fidelity != Fidelity::Fast;
  const Bytes least = std::max(mebibytes(packets ? 16 : 64), kibibytes(512) * ranks);
  const double allowed = packets ? budget_.packets : budget_.messages;

  Bytes large = size;
  if (size >= least * 2) {
    for (double cost = costOf(own(), size, packets); cost > allowed && large >= least * 2; cost /= 2)
      large = Bytes(static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(large.count())) / 2));
  }
  CurvePoint point;
  if (large == size) {
    point = simulate(own(), size, fidelity);
  } else {
    const Bytes small = large / 4;
    Loaded& variant = choosingAlike(nccl::Operation(cluster().communicator(0), size), small, large);
    point = simulate(variant, large, fidelity);
    const double step_us = std::clamp(point.time_us - simulate(variant, small, fidelity).time_us,
                                      0.25 * point.time_us, 0.75 * point.time_us);
    point.time_us += step_us * ratio(size - large, large - small);
    point.extended = true;
  }
  point.bytes = bytes;
  return point;
}

// NCCL might run the smaller sizes with another algorithm or protocol, which has another slope.
WhatIf::Loaded& WhatIf::choosingAlike(const nccl::Operation& whole, Bytes small, Bytes large) {
  const auto alike = [&](Bytes size) {
    const nccl::Operation part(cluster().communicator(0), size);
    return part.algorithm() == whole.algorithm() && part.protocol() == whole.protocol();
  };
  if (whole.algorithm() == nccl::Algorithm::Peers || (alike(small) && alike(large))) return own();
  std::unique_ptr<Loaded>& variant = forced_[{whole.algorithm(), whole.protocol()}];
  if (!variant) {
    Scenario scenario = own_->scenario;
    std::map<std::string, std::string>& env = std::get<CollectiveJob>(scenario.jobs.front().work).env;
    env["NCCL_ALGO"] = nccl::kAlgorithmNames.at(static_cast<std::size_t>(whole.algorithm()));
    env["NCCL_PROTO"] = nccl::kProtocolNames.at(static_cast<std::size_t>(whole.protocol()));
    variant = std::make_unique<Loaded>(scenario, env["NCCL_ALGO"] + env["NCCL_PROTO"]);
  }
  return *variant;
}

CurvePoint WhatIf::simulate(Loaded& variant, Bytes size, Fidelity fidelity) {
  const std::string question =
      fmt::format("{} as {} {} {}", question_, variant.name, size.count(), static_cast<int>(fidelity));
  return subject_.simulations.get(question, [&] {
    auto& job = std::get<CollectiveJob>(variant.scenario.jobs.front().work);
    job.sizes = {size};
    job.iterations = subject_.job()->iterations;
    // A few long iterations say as much as twenty.
    const bool packets = variant.needs_packets || fidelity != Fidelity::Fast;
    const double affordable =
        (packets ? budget_.packets : budget_.messages) / (costOf(variant, size, packets) + 1e-9);
    job.iterations = static_cast<int>(std::min<double>(job.iterations, std::max(affordable, 2.0)));
    const RunResult run = subject_.evaluator->run(variant.cluster, fidelity);
    subject_.evaluator->throwIfInterrupted();
    const SimulationResult& result = run.simulations.at(0);
    if (result.observed.failure) throw InputError("the job fails: " + result.observed.failure->message);
    const double time_us = toMicroseconds(result.jobs.front().point.value().time.value());
    return CurvePoint{size.count(), time_us, result.shortcuts.missedCongestion()};
  });
}

}  // namespace fabsim::diagnosis

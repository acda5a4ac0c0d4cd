#include "hwrun/probe/wording.hpp"
#include "hwrun/run/session.hpp"

namespace fabsim::hwrun {

void Log::print(const std::string& text) const {
  if (!root_) return;
  std::FILE* stream = outputs_.takesStandardOutput() ? stderr : stdout;
  std::fputs(text.c_str(), stream);
  std::fflush(stream);
}

void Log::print(const std::vector<measured::Background>& background, const std::string& when) const {
  for (const measured::Background& job : background) {
    print(fmt::format("# Background {}{}: {} finished{}\n", input::oneLine(job.name), when, job.finished,
                      job.time_us ? fmt::format(", in {:.1f} us each", *job.time_us) : ""));
  }
}

void Log::note(const std::vector<Finding>& findings) {
  std::vector<Finding>& known = measurement.findings;
  for (const Finding& finding : findings) {
    if (std::ranges::count(known, finding) > 0) continue;
    known.push_back(finding);
    print(linesOf({finding}));
  }
}

void Log::save(bool last) const {
  using output::Kind;
  const auto due = [&](Kind kind) { return root_ && (last || outputs_.canRewrite(kind)); };
  if (due(Kind::Measurement)) outputs_.write(Kind::Measurement, [&] { return toJson(measurement); });
  if (due(Kind::Trace) && !trace.operations.empty())
    outputs_.write(Kind::Trace, [&] { return toJson(trace); });
}

std::string spreadOf(const measured::Timing& timing) {
  if (!timing.deviation_us || timing.time_us == 0) return "";
  return fmt::format("{:.1f}%", 100 * (timing.max_us - timing.min_us) / timing.time_us);
}

}  // namespace fabsim::hwrun

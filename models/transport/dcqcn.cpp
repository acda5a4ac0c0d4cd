#include <algorithm>
#include <cmath>

#include "models/transport/congestion_control.hpp"
#include "sim/event_queue.hpp"

namespace fabsim {
namespace {

// The reaction point of Zhu et al. (SIGCOMM 2015), with the parameters that mlx5 adds.
class DcqcnSender final : public CongestionControl {
 public:
  DcqcnSender(const Dcqcn& settings, Rate line_rate, Time now)
      : settings_(settings),
        line_rate_(line_rate),
        current_(line_rate),
        target_(line_rate),
        alpha_(settings.initial_alpha_value / kAlphaScale),
        alpha_period_start_(now),
        first_notified_at_(now) {}

  void onNotification(Time now) override {
    catchUp(now);
    updateAlpha(now);
    notified_in_period_ = true;
    // The rate is cut at the end of each monitor period that had a notification.
    const Time period = settings_.rate_reduce_monitor_period;
    cut_at_ = first_notified_at_ + period * ((now - first_notified_at_) / period + 1);
  }

  void onSent(Time now, std::uint32_t wire_bytes, std::uint32_t packets) override {
    catchUp(now);
    for (; packets > 0; --packets) {
      bytes_ += wire_bytes;
      // NVIDIA's pages disagree on the unit. In units of 64 bytes, recovery would be too slow to undo the
      // cuts of a healthy collective, whose rates would then fall with every iteration.
      if (bytes_ < settings_.rpg_byte_reset) continue;
      bytes_ = 0;
      increase(byte_stage_);
    }
  }

  Rate rate(Time now) override {
    catchUp(now);
    return current_;
  }

  Rate ceiling() const override { return target_; }
  Time nextIncrease() const override { return increase_at_; }

 private:
  static constexpr double kAlphaScale = 1024;

  void catchUp(Time now) {
    while (std::min(cut_at_, increase_at_) <= now) {
      if (cut_at_ <= increase_at_) {
        cut(cut_at_);
      } else {
        increase(time_stage_);
        increase_at_ = current_ == line_rate_ ? sim::kNever : increase_at_ + settings_.rpg_time_reset;
      }
    }
  }

  // Alpha is a moving average of whether each period had a notification.
  void updateAlpha(Time now) {
    const std::int64_t periods = (now - alpha_period_start_) / settings_.dce_tcp_rtt;
    if (periods == 0) return;
    const double kept = settings_.dce_tcp_g / kAlphaScale;
    alpha_ = (kept * alpha_ + (notified_in_period_ ? 1 - kept : 0)) *
             std::pow(kept, static_cast<double>(periods - 1));
    alpha_period_start_ += settings_.dce_tcp_rtt * periods;
    notified_in_period_ = false;
  }

  void cut(Time now) {
    updateAlpha(now);
    if (settings_.clamp_tgt_rate || time_stage_ + byte_stage_ > 0) target_ = current_;
    const double factor =
        std::max(1 - std::ldexp(alpha_ * kAlphaScale, -settings_.rpg_gd), settings_.rpg_min_dec_fac / 100.0);
    const Rate reduced(std::llround(static_cast<double>(current_.count()) * factor));
    current_ = std::min(std::max(reduced, settings_.rpg_min_rate), line_rate_);
    time_stage_ = byte_stage_ = bytes_ = 0;
    cut_at_ = sim::kNever;
    increase_at_ = now + settings_.rpg_time_reset;
  }

  // Fast recovery until one of the two counters has passed the threshold, and hyper increase once both have.
  void increase(std::int64_t& stage) {
    if (std::min(time_stage_, byte_stage_) > settings_.rpg_threshold) {
      target_ += settings_.rpg_hai_rate;
    } else if (std::max(time_stage_, byte_stage_) >= settings_.rpg_threshold) {
      target_ += settings_.rpg_ai_rate;
    }
    ++stage;
    target_ = std::min(target_, line_rate_);
    current_ = (current_ + target_ + Rate(1)) / 2;
  }

  const Dcqcn& settings_;
  Rate line_rate_, current_, target_;
  double alpha_;
  Time alpha_period_start_;
  bool notified_in_period_ = false;
  Time first_notified_at_;
  Time cut_at_ = sim::kNever;
  Time increase_at_ = sim::kNever;
  std::int64_t time_stage_ = 0, byte_stage_ = 0, bytes_ = 0;
};

}  // namespace

std::unique_ptr<CongestionControl> makeDcqcn(const Dcqcn& settings, Rate line_rate, Time now) {
  return std::make_unique<DcqcnSender>(settings, line_rate, now);
}

}  // namespace fabsim

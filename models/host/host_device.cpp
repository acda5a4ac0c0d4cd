#include "models/host/host_device.hpp"

namespace fabsim {

HostDevice::HostDevice(const Host& settings, const std::vector<NicLink>& links)
    : NetworkDevice(static_cast<std::uint32_t>(settings.nics.size()),
                    static_cast<std::uint32_t>(settings.nics.size()) * NicDevice::TimerCount + 1),
      nvlinks_(settings.gpus, NvLinks{settings.gpu.nvlink_rate * settings.gpu.nvlinks, {}, {}}),
      settings_(settings) {
  nics_.reserve(portCount());
  for (std::uint32_t i = 0; i < portCount(); ++i)
    nics_.emplace_back(*this, i, settings.nics[i], links[i], completions_);
}

std::uint32_t HostDevice::addApplication(Application& application) {
  applications_.push_back(&application);
  return static_cast<std::uint32_t>(applications_.size()) - 1;
}

void HostDevice::schedule(Time time, const std::variant<Wakeup, Posting>& action) {
  if (software_.empty() || time < software_.top().time) setTimer(softwareTimer(), time);
  software_.push({time, scheduled_++, action});
}

void HostDevice::setAlarm(Time time, std::uint32_t application, const Alarm& alarm) {
  schedule(time, Wakeup{application, alarm});
}

void HostDevice::postWrite(Time doorbell, QueuePairRef queue_pair, const Write& write) {
  schedule(doorbell + nics_[queue_pair.nic].latency(), Posting{queue_pair, write});
}

void HostDevice::runSoftware() {
  while (!software_.empty() && software_.top().time <= now()) {
    const auto action = software_.top().action;
    software_.pop();
    if (const auto* posting = std::get_if<Posting>(&action)) {
      nics_[posting->queue_pair.nic].post(posting->queue_pair.index, posting->write);
    } else {
      const auto& wakeup = std::get<Wakeup>(action);
      applications_[wakeup.application]->onAlarm(wakeup.alarm);
    }
  }
  setTimer(softwareTimer(), software_.empty() ? sim::kNever : software_.top().time);
}

void HostDevice::deliverCompletions() {
  for (const Completion& completion : completions_) {
    const std::uint32_t application = completion.owner.application;
    if (application != kNoApplication) applications_[application]->onCompletion(completion);
  }
  completions_.clear();
}

inline void HostDevice::onMessage(std::uint32_t inbox, const Packet& packet) {
  if (inbox < portCount()) {
    nics_[inbox].onPacket(packet);
    if (!completions_.empty()) deliverCompletions();
  } else {
    nics_[inbox - portCount()].onControl(ControlFrame::decode(packet));
  }
}

inline void HostDevice::onTimer(std::uint32_t timer) {
  if (timer < softwareTimer()) {
    nics_[timer / NicDevice::TimerCount].onTimer(
        static_cast<NicDevice::Timer>(timer % NicDevice::TimerCount));
    if (!completions_.empty()) deliverCompletions();
  } else {
    runSoftware();
  }
}

void HostDevice::runUntil(Time end) { dispatch(*this, end); }

}  // namespace fabsim

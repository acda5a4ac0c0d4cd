#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "analysis/explain/step_summary.hpp"
#include "scenarios/step.hpp"

// What is printed and written of a training step.
namespace fabsim {

// The tables of its parts and of its longest calls.
std::string stepText(const explain::StepSummary& summary);

// What rank 0 calls.
std::string callsText(const TrainingStep& step);
std::string callsJson(const TrainingStep& step);

// Every task of every role in Chrome's trace format, a piece at a time.
void writeTimeline(const TrainingStep& step, const StepRecord& record,
                   const std::function<void(std::string_view)>& write);

}  // namespace fabsim

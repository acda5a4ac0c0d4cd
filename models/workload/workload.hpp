#pragma once

#include "models/workload/critical_path.hpp"
#include "models/workload/job_result.hpp"
#include "models/workload/load.hpp"
#include "models/workload/period.hpp"
#include "models/workload/step_record.hpp"

namespace fabsim {

// A job, set up on a network's hosts. Its methods are for use between the engine's windows.
class Workload {
 public:
  virtual ~Workload() = default;

  // Whether enough has been simulated to give the job's result.
  virtual bool done() = 0;
  virtual JobResult result() const = 0;

  // Whether all its ranks wait for `leaveBarrier`, which is for use between the engine's runs.
  virtual bool atBarrier() const { return false; }
  virtual void leaveBarrier() {}

  // The busiest of the resources that only this job has, over `elapsed`.
  virtual std::optional<Load> ownLoad(Time /*elapsed*/) const { return std::nullopt; }

  // Of a collective, the mean over its ranks and the iterations that were timed; of flows, the last to end.
  virtual CriticalPath criticalPath() const = 0;

  // Of a training step that has finished.
  virtual StepRecord record() const { return {}; }

  // Of a collective: the timed iterations so far.
  virtual const PeriodEstimator* periods() const { return nullptr; }

  // Of a collective: the iterations that some ranks have begun, and not all have finished.
  virtual std::int64_t underWay() const { return 0; }

  // The earliest time at which it may begin or cease to send. What repeats within `iteration` is no change.
  virtual Time nextChange(Time iteration) const = 0;

  // The last time that its result depends on, which may lie ahead of the engine's clock.
  virtual Time end() const { return {}; }
};

}  // namespace fabsim

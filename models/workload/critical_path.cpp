#include "models/workload/critical_path.hpp"

#include <algorithm>
#include <numeric>

namespace fabsim {

double CriticalPath::total() const { return std::accumulate(spent.begin(), spent.end(), 0.0); }

void CriticalPath::add(const TracedTime& traced, double weight) {
  for (std::size_t i = 0; i < kDelays; ++i) spent[i] += traced.spent[i] * weight;
}

CriticalPath CriticalPath::scaledTo(Time time) const {
  CriticalPath scaled = *this;
  const double sum = total();
  for (double& part : scaled.spent) part *= sum > 0 ? static_cast<double>(time.count()) / sum : 0;
  return scaled;
}

CriticalPath CriticalPath::continuedTo(Time time, const CriticalPath& shorter) const {
  const Time more = time - Time(static_cast<std::int64_t>(total()));
  CriticalPath added;
  for (std::size_t i = 0; i < kDelays; ++i) added.spent[i] = std::max(spent[i] - shorter.spent[i], 0.0);
  CriticalPath whole = added.scaledTo(std::max(more, Time()));
  for (std::size_t i = 0; i < kDelays; ++i) whole.spent[i] += spent[i];
  return whole.scaledTo(time);
}

}  // namespace fabsim

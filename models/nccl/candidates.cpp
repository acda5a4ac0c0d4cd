#include "models/nccl/candidates.hpp"

#include <fmt/format.h>

namespace fabsim::nccl {
namespace {

bool canRun(NamedAlgorithm algorithm, Collective collective, const Agreement& agreement, int heads) {
  const bool all_reduce = collective == Collective::AllReduce;
  const bool half_of_one = collective == Collective::AllGather || collective == Collective::ReduceScatter;
  const bool nvls = agreement.compute_capability >= 90 && heads >= 2;
  switch (algorithm) {
    case NamedAlgorithm::Ring:
      return true;
    case NamedAlgorithm::Tree:
      return all_reduce;
    case NamedAlgorithm::Nvls:
      return nvls && agreement.hosts == 1 && (all_reduce || half_of_one);
    case NamedAlgorithm::NvlsTree:
      return nvls && agreement.hosts > 1 && all_reduce;
    case NamedAlgorithm::Pat:
      return half_of_one && agreement.gpus == 1 && agreement.hosts > 1;
    case NamedAlgorithm::CollNetDirect:
    case NamedAlgorithm::CollNetChain:
      break;  // they need switches that reduce
  }
  return false;
}

Finding notModelled(NamedAlgorithm algorithm, const std::string& key, const std::set<Algorithm>& modelled) {
  std::vector<std::string_view> names;
  names.reserve(modelled.size());
  for (const Algorithm each : modelled) {
    names.push_back(nameOf(each == Algorithm::Tree ? NamedAlgorithm::Tree : NamedAlgorithm::Ring));
  }
  return {
      algorithm == NamedAlgorithm::Pat ? "pat-not-modelled" : "nvls-not-modelled", Severity::Warning, key,
      fmt::format("Real NCCL may choose {} for this job, which is not modelled yet. These results are for "
                  "{} only, and the real ones may differ.",
                  nameOf(algorithm), fmt::join(names, " and ")),
      fmt::format("To compare like with like, set NCCL_ALGO={} here and on the real cluster.",
                  fmt::join(names, ","))};
}

std::string whyNothingIsLeft(const Environment& environment, const std::vector<NamedAlgorithm>& unmodelled,
                             Collective collective) {
  const std::string_view modelled = collective == Collective::AllReduce ? "Ring or Tree" : "Ring";
  if (!unmodelled.empty()) {
    return fmt::format("{} is not modelled yet; allow {}", nameOf(unmodelled.front()), modelled);
  }
  const auto other = environment.algorithms.upper_bound(NamedAlgorithm::Ring);
  if (other != environment.algorithms.end()) {
    return fmt::format("{} is not modelled yet, and NCCL could not use it for this job; allow {}",
                       nameOf(*other), modelled);
  }
  return fmt::format("leaves the job's collective no algorithm, so NCCL fails; allow {}", modelled);
}

}  // namespace

Candidates findCandidates(const SourceMap& source, const Job& job, const Environment& environment,
                          const Agreement& agreement, int heads) {
  const Collective collective = std::get<CollectiveJob>(job.work).collective;
  const bool simple_allowed = !environment.protocols || environment.protocols->contains(Protocol::Simple);
  Candidates candidates;
  std::vector<NamedAlgorithm> unmodelled;
  for (const NamedAlgorithm algorithm : environment.algorithms) {
    if (!canRun(algorithm, collective, agreement, heads)) continue;
    if (algorithm == NamedAlgorithm::Ring) {
      candidates.modelled.insert(Algorithm::Ring);
    } else if (algorithm == NamedAlgorithm::Tree) {
      candidates.modelled.insert(Algorithm::Tree);
    } else if (simple_allowed) {  // the others have no other protocol
      unmodelled.push_back(algorithm);
    }
  }

  const std::string key = job.key + ".env.NCCL_ALGO";
  if (candidates.modelled.empty()) source.refuse(key, whyNothingIsLeft(environment, unmodelled, collective));
  for (const NamedAlgorithm algorithm : unmodelled) {
    candidates.findings.push_back(notModelled(algorithm, key, candidates.modelled));
  }
  return candidates;
}

}  // namespace fabsim::nccl

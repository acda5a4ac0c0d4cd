#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "models/cluster/cluster.hpp"
#include "models/simulation/options.hpp"
#include "models/simulation/result.hpp"
#include "scenarios/finding.hpp"
#include "scenarios/format/json_text.hpp"

namespace fabsim {

std::string_view nameOf(Severity severity);

// The mistakes that are known without simulating. docs/reference/findings.md lists them.
std::vector<Finding> findingsOf(const Cluster& cluster);

// Those, remarks on NCCL's own choices, then each kind of failure and drop as the first size met it.
std::vector<Finding> findingsOf(const Cluster& cluster, const RunResult& result,
                                Fidelity fidelity = Fidelity::Auto);

nlohmann::ordered_json findingsJson(const std::vector<Finding>& findings);

// Three lines each: what and where, the consequence, the fix.
std::string findingsText(const std::vector<Finding>& findings);

}  // namespace fabsim

#include <algorithm>
#include <set>

#include "scenarios/format/text.hpp"
#include "scenarios/import/scripts/shell_words.hpp"

namespace fabsim::script {
namespace {

std::string_view programOf(std::string_view word) { return word.substr(word.rfind('/') + 1); }

bool isShell(std::string_view word) { return isAmong(programOf(word), {"bash", "sh", "zsh", "dash", "ksh"}); }

bool isContainerTool(std::string_view word) {
  return isAmong(programOf(word), {"docker", "podman", "nerdctl"});
}

// One word's sign; absent for a word that says nothing, such as a flag.
std::optional<JobLikelihood> signOfWord(std::string_view word) {
  const std::string_view program = programOf(word);
  if (program.ends_with("_perf") || program.ends_with("_perf_mpi") ||
      word.starts_with("torch.distributed.") ||
      isAmong(program, {"torchrun", "deepspeed", "accelerate", "horovodrun", "hwrun"}))
    return JobLikelihood::NcclProgram;
  if (isContainerTool(word) || program.starts_with("mpirun") || program.starts_with("mpiexec") ||
      isAmong(program,
              {"srun", "sbatch", "salloc", "qsub", "jsrun", "aprun", "apptainer", "singularity", "enroot"}))
    return JobLikelihood::Launcher;
  if (isAmong(program, {"hostname", "nvidia-smi", "ibstat", "ibv_devinfo", "printenv", "echo", "mkdir", "cp",
                        "rm", "ls", "pip", "pkill", "pull", "sshd", "sleep", "--version"}))
    return JobLikelihood::None;
  if (word.find_first_of("/\1\2\3") != std::string_view::npos || program.starts_with("python") ||
      isShell(word))
    return JobLikelihood::Program;
  return std::nullopt;
}

class LaunchFlags {
 public:
  explicit LaunchFlags(Variables& variables) : variables_(variables) {}

  void apply(const Strings& words) {
    for (std::size_t i = 0; i < words.size(); ++i) {
      std::string_view flag = words[i];
      const std::size_t equals = flag.starts_with("--") ? flag.find('=') : std::string_view::npos;
      const bool attached = equals != std::string_view::npos;
      const std::string value = attached               ? words[i].substr(equals + 1)
                                : i + 1 < words.size() ? words[i + 1]
                                                       : "";
      flag = flag.substr(0, equals);
      if (isAmong(flag, {"-genv", "-env"}) && value.find('=') == std::string::npos && i + 2 < words.size()) {
        hand(value + "=" + words[i + 2]);
        i += 2;
      } else if (applyFlag(flag, value)) {
        i += attached ? 0 : 1;
      } else {
        applyWord(words[i]);
      }
    }
    if (closed_by_.empty()) return;
    for (const auto& [name, value] : variables_.all()) {
      if (!isNcclName(name) || handed_.contains(name) || value.mentions.empty()) continue;
      if (closed_by_.starts_with("--c") && variables_.text().isForContainer(name)) continue;
      variables_.doubt(std::string(value.mentions.front()), "is not handed on by " + closed_by_);
    }
  }

 private:
  static constexpr std::string_view kSudo = "sudo without -E";

  bool applyFlag(std::string_view flag, const std::string& value) {
    if (flag == "--env-file") variables_.text().noteIncluded(value, flag);
    if (flag == "--export" && ("," + input::uppered(value) + ",").find(",ALL,") == std::string::npos)
      closed_by_ = "--export without ALL";
    if (mentionsIn(value).empty() || (flag == "-E" && closed_by_ == kSudo)) return false;
    if (isAmong(flag, {"--export", "-v", "-genvlist", "--container-env", "--preserve-env"})) {
      handList(value);
    } else if (isAmong(flag, {"-x", "-e", "--env", "-genv", "-env", "-E"})) {
      value.find('=', value.find(',')) == std::string::npos ? hand(value) : handList(value);
    } else if (isAmong(flag, {"-u", "--unset"}) && takes_assignments_) {
      variables_.set(value, "");
    } else {
      return false;
    }
    return true;
  }

  void applyWord(const std::string& word) {
    if (takes_assignments_ && !ShellAssignment(word).name.empty()) return hand(word);
    if (isContainerTool(word)) closed_by_ = programOf(word);
    if (isAmong(word, {"--cleanenv", "--containall"})) closed_by_ = word;
    if (programOf(word) == "sudo") closed_by_ = kSudo;
    if (closed_by_ == kSudo && takes_assignments_ && (word == "-E" || word.starts_with("--preserve-env")))
      closed_by_.clear();
    if (takes_assignments_ && isAmong(word, {"-i", "--ignore-environment"})) closed_by_ = "env -i";
    takes_assignments_ =
        isAmong(programOf(word), {"env", "sudo"}) || (takes_assignments_ && word.starts_with('-'));
    variables_.doubtAllIn(word, word.find(kNotEvaluated) == std::string::npos
                                    ? "is inside other text"
                                    : "is among flags that are not certain");
  }

  void hand(std::string_view item) {
    const ShellAssignment assignment(item);
    handed_.insert(untagged(item.substr(0, nameLength(item))));
    if (!assignment.name.empty()) {
      variables_.set(assignment.name, std::string(assignment.value));
      variables_.doubtAllIn(assignment.value, "is inside other text");
    } else if (nameLength(item) == item.size()) {
      variables_.pass(item);
    } else {
      variables_.doubtAllIn(item, "is inside other text");
    }
  }

  void handList(std::string_view list) {
    std::string_view before;
    for (const std::string_view item : input::split(list, ',')) {
      const ShellAssignment earlier(before);
      if (isNcclName(earlier.name) && item.find('=') == std::string_view::npos &&
          item != input::uppered(item) && !isNcclName(item))
        variables_.doubt(earlier.name, "has a comma, where the launcher cuts its list");
      hand(item);
      before = item;
    }
  }

  Variables& variables_;
  std::set<std::string> handed_;
  std::string closed_by_;  // what hands on only the variables that it is told to
  bool takes_assignments_ = false;
};

}  // namespace

JobLikelihood jobLikelihoodOf(const Strings& words) {
  const bool wraps =
      !words.empty() && isAmong(programOf(words[0]), {"env", "sudo", "exec", "nohup", "timeout", "stdbuf",
                                                      "numactl", "taskset", "nsys", "uv", "conda"});
  if (words.empty() || (!wraps && !signOfWord(words[0]))) return JobLikelihood::None;
  if (words.size() > 1 && programOf(words[0]).starts_with("python") && words[1] == "-c")
    return JobLikelihood::None;
  JobLikelihood sign = JobLikelihood::None;
  bool is_utility = false;
  for (const std::string& word : words) {
    std::optional<JobLikelihood> own = signOfWord(word);
    if (own == JobLikelihood::None && sign == JobLikelihood::None) return JobLikelihood::None;
    if (word == "-np" || word == "-x")
      own = sign == JobLikelihood::None || isShell(words[0]) ? own : JobLikelihood::Launcher;
    is_utility = is_utility || own == JobLikelihood::None;
    sign = std::max(sign, own.value_or(JobLikelihood::None));
  }
  return is_utility && sign != JobLikelihood::NcclProgram ? JobLikelihood::None : sign;
}

void applyLaunchFlags(const Strings& words, Variables& variables) { LaunchFlags(variables).apply(words); }

std::optional<std::size_t> innerScriptOf(const Strings& words) {
  bool in_shell_flags = false;
  for (std::size_t i = 0; i + 1 < words.size(); ++i) {
    const bool has_c =
        words[i].starts_with('-') && !words[i].starts_with("--") && words[i].find('c') != std::string::npos;
    if (words[i] == "--wrap" || (in_shell_flags && has_c))
      return words[i + 1] == "--" && i + 2 < words.size() ? i + 2 : i + 1;
    in_shell_flags =
        isShell(words[i]) || (in_shell_flags && (words[i].starts_with('-') || words[i] == "pipefail"));
  }
  return std::nullopt;
}

bool runsItsInput(const Strings& words) {
  return isAmong(programOf(words[0]), {"sbatch", "qsub", "bsub"}) || isShell(words.back());
}

}  // namespace fabsim::script

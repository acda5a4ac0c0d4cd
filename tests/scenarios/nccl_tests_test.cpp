#include "scenarios/nccl_tests.hpp"

#include <algorithm>

#include "scenarios/job_flags.hpp"
#include "support.hpp"

namespace fabsim {
namespace {

using Groups = std::vector<std::vector<int>>;
using Env = std::map<std::string, std::string>;

class Flagged : public testing::Test {
 protected:
  CollectiveJob jobWith(const JobFlags& flags, const Strings& settings = {}) const {
    return std::get<CollectiveJob>(
        loadScenario(folder.write("s.yaml", kSmallScenario), settings, flags).jobs[0].work);
  }
  CollectiveJob flagged(const Env& values) const { return jobWith({values, {}}); }
  JobFlags script(const std::string& text) const { return {{}, {folder.write("job.sh", text).string()}}; }

  std::string refusal(const JobFlags& flags) const {
    try {
      jobWith(flags);
    } catch (const InputError& error) {
      return error.what();
    }
    return "accepted";
  }

  ScratchFolder folder;
};

TEST_F(Flagged, SizesStepAsInNcclTests) {
  EXPECT_EQ(flagged({{"minbytes", "8"}, {"maxbytes", "128M"}, {"stepfactor", "2"}}).sizes.size(), 25);
  EXPECT_EQ(flagged({{"minbytes", "30m"}}).sizes, (std::vector{mebibytes(30), mebibytes(31), mebibytes(32)}));
  EXPECT_EQ(flagged({{"minbytes", "0.5K"}, {"maxbytes", "1KB"}, {"stepbytes", "512"}}).sizes,
            (std::vector{Bytes(512), Bytes(1024)}));
  EXPECT_TRUE(contains(refusal({{{"minbytes", "1G"}}, {}}), "-b 1G: the last size is below"));
  EXPECT_TRUE(contains(refusal({{{"minbytes", "8"}, {"maxbytes", "8G"}}, {}}), "-f 2"));
  EXPECT_TRUE(contains(refusal({{{"minbytes", "0"}, {"stepfactor", "2"}}, {}}), "never grow"));
  EXPECT_TRUE(contains(refusal({{{"maxbytes", "1T"}}, {}}), "expected a size"));
}

TEST_F(Flagged, OthersSetTheirKeysAndErrorsNameTheFlag) {
  const CollectiveJob job =
      flagged({{"iters", "50"}, {"warmup_iters", "5"}, {"datatype", "half"}, {"check", "0"}});
  EXPECT_EQ(std::tuple(job.iterations, job.warmups, job.type), std::tuple(50, 5, DataType::Half));
  EXPECT_TRUE(contains(refusal({{{"datatype", "flaot"}}, {}}), "-d flaot: jobs.0.type: unknown value"));
  EXPECT_TRUE(contains(refusal({{{"cudagraph", "10"}}, {}}), "-G 10: --cudagraph is not modelled"));
}

TEST_F(Flagged, AFlagThatIsNotModelledMayHaveItsDefault) {
  EXPECT_EQ(flagged({{"average", "1"}, {"run_cycles", "1"}, {"parallel_init", "0"}, {"local_register", "0"}}),
            flagged({}));
  EXPECT_TRUE(contains(refusal({{{"local_register", "1"}}, {}}), "-R 1: --local_register is not modelled"));
  EXPECT_TRUE(
      contains(refusal({{{"output_file", "a.json"}}, {}}), "-J a.json: --output_file is not modelled"));
}

TEST_F(Flagged, LinesThatMayNeverRunAreRefused) {
  for (const auto& [text, where] :
       Env{{"debug_mode() {\n export NCCL_IB_TC=1\n}", "in a function"},
           {"f ()\n{\n NCCL_IB_TC=1\n}", "in a function"},
           {"function f {\n { a; }\n export NCCL_IB_TC=1\n}", "in a function"},
           {"\nfunction f(){ unset NCCL_IB_TC; }", "in a function"},
           {"cat <<EOF >other.sh\nexport NCCL_IB_TC=1\nEOF", "in a here-document"},
           {"cat <<- 'A B'\nsetenv NCCL_IB_TC 1\n\tA B", "in a here-document"},
           {"(\n export NCCL_IB_TC=1\n)", "in a subshell"},
           {"x=$(env NCCL_IB_TC=1 a)", "in a subshell"},
           {"export NCCL_IB_TC=1 | cat", "in a subshell"},
           {"test -f a&&export NCCL_IB_TC=1", "after &&"},
           {"echo a && export NCCL_IB_TC=1", "after &&"},
           {"a &&\n export NCCL_IB_TC=1", "after &&"},
           {"a || \\\n export NCCL_IB_TC=1", "after &&"},
           {"a && {\n b\n export NCCL_IB_TC=1\n}", "after &&"},
           {"a | while read b; do\n export NCCL_IB_TC=1\ndone", "in a branch"},
           {"if a; then if b; then c; fi\n export NCCL_IB_TC=1\nfi", "in a branch"},
           {"bash -c \"\n export NCCL_IB_TC=1\n\"", "inside other text"},
           {"exit 0\nexport NCCL_IB_TC=1", "after exit"}})
    EXPECT_TRUE(contains(refusal(script(text)), "NCCL_IB_TC is set " + where)) << text;
}

TEST_F(Flagged, LinesAfterSuchBlocksAreRead) {
  for (const std::string text :
       {"f() {\n export NCCL_DEBUG_FILE=${a}\n unset b\n exit 1\n}", "function f { a; }", "f() ( a )",
        "cat <<EOF\ndon't (\nif\nEOF", "a=$((1 << 20)); b <<< c", "(cd a && b) 2>&1 | tee log &",
        "cd a || exit 1", "a || { b; exit 1; }", "case $a in\n b|c) d;;\n (e) f;;\nesac",
        "echo $(date) NCCL_ALGO=Ring", "python -c '\nif (a\n'", "echo \"a \\\" b\"", "a=(b\n c)",
        "for ((i = 0; i < 2; i++)); do a; done", "if [[ a && b ]]; then c; else d; fi",
        "if ($a) then\nelse if ($b) then\nendif"}) {
    const JobFlags flags = script(text + "\n{ mpirun -np $(nproc) \\\n -x NCCL_IB_TC=128 a && b; }\n");
    ASSERT_EQ(refusal(flags), "accepted") << text;
    Env env = jobWith(flags).env;
    env.erase("NCCL_DEBUG_FILE");
    EXPECT_EQ(env, (Env{{"NCCL_IB_TC", "128"}})) << text;
  }
}

TEST_F(Flagged, ASourcedFileIsReportedUnlessItIsGivenToo) {
  const auto found = [&](const JobFlags& flags) {
    return findingsOf(loadScenario(folder.write("s.yaml", kSmallScenario), {}, flags));
  };
  for (const char* line : {"source /opt/env.sh", ". ./env.sh", "[ -f env.sh ] && . \"$HOME/env.sh\""}) {
    JobFlags flags = script(line);
    EXPECT_EQ(found(flags), Strings{"source-not-read jobs.0.env"}) << line;
    flags.env_files.push_back(folder.write("env.sh", "export NCCL_ALGO=Ring").string());
    EXPECT_EQ(found(flags), Strings{}) << line;
  }
}

TEST_F(Flagged, ProcessesFillHostsAsUnderMpirun) {
  const auto shape = [&](const Env& values) {
    const CollectiveJob job = flagged(values);
    return std::vector{static_cast<int>(job.hosts.size()), job.gpus, job.gpus_per_process};
  };
  EXPECT_EQ(shape({{"np", "16"}, {"ngpus", "1"}}), (std::vector{2, 8, 1}));
  EXPECT_EQ(shape({{"np", "3"}, {"ngpus", "4"}, {"nthreads", "2"}}), (std::vector{3, 8, 8}));
  EXPECT_EQ(shape({{"np", "2"}}), (std::vector{1, 2, 1}));
  EXPECT_EQ(shape({{"np", "2"}, {"npernode", "1"}}), (std::vector{2, 1, 1}));
  EXPECT_EQ(shape({{"ngpus", "1"}}), (std::vector{4, 8, 1}));
  EXPECT_EQ(shape({{"ngpus", "4"}}), (std::vector{4, 4, 4}));
  EXPECT_TRUE(contains(refusal({{{"np", "8"}, {"ngpus", "8"}}, {}}), "give -g 1"));
  EXPECT_TRUE(contains(refusal({{{"np", "12"}}, {}}), "part full"));
}

TEST_F(Flagged, AJobScriptGivesItsVariables) {
  const JobFlags flags = script(
      "\xEF\xBB\xBF#!/bin/bash\r\n#export NCCL_IB_SL=1\r\nexport PATH=$PATH:/opt NCCL_IB_TC=128 # don't\r\n"
      "export NCCL_IB_HCA=\"=mlx5_0,mlx5_1\"; export NCCL_PROTO=LL\r\nunset NCCL_PROTO\r\necho NCCL_X=1\r\n"
      "NCCL_ALGO=ring;allreduce:tree\r\nmpirun -x NCCL_IB_TC \\\r\n  -x NCCL_DEBUG='INFO' "
      "./all_reduce_perf\r\n");
  EXPECT_EQ(jobWith(flags, {"jobs.0.env.NCCL_DEBUG=WARN"}).env, (Env{{"NCCL_IB_TC", "128"},
                                                                     {"NCCL_IB_HCA", "=mlx5_0,mlx5_1"},
                                                                     {"NCCL_ALGO", "ring;allreduce:tree"},
                                                                     {"NCCL_DEBUG", "WARN"}}));
}

TEST_F(Flagged, AScriptThatCannotBeReadForSureIsRefusedAtItsLine) {
  EXPECT_TRUE(contains(refusal(script("\nNCCL_IB_TC=high\n")), "job.sh:2: jobs.0.env.NCCL_IB_TC"));
  EXPECT_TRUE(contains(refusal(script("if true; then\n export NCCL_IB_TC=1\nfi\n")),
                       "job.sh:2: NCCL_IB_TC is set in a branch"));
  EXPECT_TRUE(contains(refusal(script("NCCL_IB_TC = 1\n")), "without spaces"));
  EXPECT_TRUE(contains(refusal(script("export nccl_ib_tc=1\n")), "upper case"));
  EXPECT_TRUE(contains(refusal(script("export NCCL_ALGO=\"Ring\n")), "not closed"));
  EXPECT_TRUE(contains(refusal(script("module load cuda\n")), "sets no NCCL_ variable"));
}

TEST_F(Flagged, EachLaunchersWayToSetAVariableIsRead) {
  for (const char* line : {"srun --export=ALL,NCCL_IB_TC=128,A=b ./test", "#SBATCH --export NCCL_IB_TC=128",
                           "mpiexec -genv NCCL_IB_TC 128 ./test", "setenv NCCL_IB_TC 128",
                           "docker run --env=NCCL_IB_TC=128 -e TORCH_NCCL_X=1 image",
                           "export APPTAINERENV_NCCL_IB_TC=128", "echo NCCL_IB_TC=128 >> /etc/nccl.conf"})
    EXPECT_EQ(jobWith(script(line)).env, (Env{{"NCCL_IB_TC", "128"}})) << line;
  for (const char* line :
       {"bash -c 'export NCCL_IB_TC=128; ./test'", "FLAGS=\"-x NCCL_IB_TC=128\"", ": ${NCCL_IB_TC:=128}"})
    EXPECT_TRUE(contains(refusal(script(line)), "job.sh:1: NCCL_IB_TC is set inside other text")) << line;
  EXPECT_TRUE(contains(refusal(script("NCCL_IB_TC: 128")), "without spaces"));
}

TEST_F(Flagged, NcclConfOnlyAddsWhatIsUnset) {
  const std::string job = folder.write("job.sh", "export NCCL_IB_TC=8\nexport NCCL_IB_TC=128\n").string();
  const std::string conf =
      folder.write(".nccl.conf", "NCCL_IB_TC=96\nNCCL_ALGO=Ring\nNCCL_ALGO=Tree\nexport NCCL_PROTO=LL\n")
          .string();
  const Env expected{{"NCCL_IB_TC", "128"}, {"NCCL_ALGO", "Ring"}, {"NCCL_PROTO", "LL"}};
  EXPECT_EQ(jobWith({{}, {job, conf}}).env, expected);
  EXPECT_EQ(jobWith({{}, {conf, job}}).env, expected);
  Strings found;
  for (const Finding& finding :
       loadScenario(folder.write("s.yaml", kSmallScenario), {}, {{}, {job, conf}}).findings)
    if (finding.key.starts_with("jobs.0.env")) found.push_back(finding.id + " " + finding.key.substr(11));
  EXPECT_EQ(found, (Strings{"variable-set-twice NCCL_IB_TC", "variable-set-twice NCCL_ALGO",
                            "conf-not-literal NCCL_PROTO"}));
}

TEST_F(Flagged, AVersionMayBePastedFromALog) {
  EXPECT_EQ(jobWith({}, {"jobs.0.nccl_version=2.21.5+cuda12.4"}).nccl_version, "2.21.5");
}

TEST_F(Flagged, ASplitColoursProcesses) {
  const auto groups = [&](const std::string& setting) {
    return groupsOf(jobWith({}, {"jobs.0.gpus=2", "jobs.0.hosts=0-2", setting}));
  };
  EXPECT_EQ(groups("jobs.0.split=MOD 2"), (Groups{{0, 2, 4}, {1, 3, 5}}));
  EXPECT_EQ(groups("jobs.0.env.NCCL_TESTS_SPLIT=div2"), (Groups{{0, 1}, {2, 3}, {4, 5}}));
  EXPECT_EQ(groups("jobs.0.env.NCCL_TESTS_SPLIT_MASK=0x2"), (Groups{{0, 1, 4, 5}, {2, 3}}));
  EXPECT_EQ(groups("jobs.0={split: AND 0b1, gpus_per_process: 2}"), (Groups{{0, 1, 4, 5}, {2, 3}}));
  EXPECT_TRUE(refuses({"jobs.0.split=MOD 0"}, "not a split"));
  EXPECT_TRUE(refuses({"jobs.0.split=MOD 8", "jobs.0.root=4"}, "from 0 to 3"));
}

TEST_F(Flagged, TheSeedShufflesHosts) {
  const auto hosts = [&](const std::string& seed) {
    return jobWith({}, {"hosts.count=16", "jobs.0.order=shuffled", "seed=" + seed}).hosts;
  };
  const std::vector<int> listed = jobWith({}, {"hosts.count=16"}).hosts;
  EXPECT_EQ(hosts("1"), hosts("1"));
  EXPECT_NE(hosts("1"), hosts("2"));
  EXPECT_TRUE(std::is_permutation(listed.begin(), listed.end(), hosts("1").begin()));
}

TEST(NcclTests, BlocksAreRoundedDownToSixteenBytes) {
  const Call call = callOf(Collective::AllToAll, DataType::Half, Bytes(1000), 3);
  EXPECT_EQ(std::pair(call.size, call.count), std::pair(Bytes(960), std::int64_t{160}));
  EXPECT_DOUBLE_EQ(call.bus_factor, 2.0 / 3);
  EXPECT_EQ(callOf(Collective::SendRecv, DataType::Double, Bytes(15), 3).size, Bytes(8));
}

TEST(NcclTests, ARowHasItsColumnWidths) {
  const CollectiveJob job;
  ResultsTable table(job);
  const Call call = callOf(job.collective, job.type, Bytes(1'000'000'000), 2);
  EXPECT_EQ(table.row(call, timingOf(call, 125'000), std::nullopt),
            "  1000000000     250000000     float     sum      -1   125000    8.00    8.00     N/A"
            "      N/A     N/A     N/A     N/A\n");
  EXPECT_EQ(table.footer(), "# Avg bus bandwidth    : 8\n");
}

}  // namespace
}  // namespace fabsim

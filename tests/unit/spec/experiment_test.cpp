#include "spec/config.h"
#include "spec/identity.h"
#include "spec/testing.h"
#include "support/scratch_folder.h"

namespace sweepq {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::MatchesRegex;
using testing::StartsWith;

/// For a spec with a command on its first line and `keys` from its second.
std::string error_with(const std::string& keys) {
  return error_of([&] { step_of("command: t {args}\n" + keys); });
}

TEST(Experiment, ReadsEverySetting) {
  const Experiment experiment = read_experiment(definition_of(R"(
name: digits
command: train
priority: 0.5
metrics: [loss, {bleu: 'BLEU (\S+)'}]
minimize: error
retries: 150
timeout: 1h30m
stall: 600
signal: SIGUSR1
grace: 0s
max_parallel: 3
max_failures: 2
snapshot: {ignore: ['*.pt']}
target: [lab]
done_when: {file: done}
)"));
  const Step& step = experiment.step;
  EXPECT_EQ(experiment.name, "digits");
  EXPECT_EQ(experiment.priority, 0.5);
  EXPECT_FALSE(experiment.only_adds);
  EXPECT_EQ(step.metrics, (std::vector<MetricSpec>{{"loss"}, {"bleu", "BLEU (\\S+)"}, {"error"}}));
  EXPECT_FALSE(step.objective->maximize);
  EXPECT_EQ(step.limits.max_attempts, 151);
  EXPECT_EQ(step.limits.timeout, 90min);
  EXPECT_EQ(step.limits.stall, 10min);
  EXPECT_EQ(step.limits.signal, SIGUSR1);
  EXPECT_EQ(step.limits.grace, 0s);
  EXPECT_EQ(step.max_parallel, 3);
  EXPECT_EQ(step.max_failures, 2);
  EXPECT_THAT(step.snapshot->ignore, ElementsAre("*.pt"));
  EXPECT_EQ(step.target, "lab");
  EXPECT_EQ(step.target_position.line, 15);
  EXPECT_TRUE(step.has_done_condition());
  EXPECT_FALSE(step.has_start_condition());
  EXPECT_FALSE(step.mentions_gpus);
}

TEST(Experiment, ErrorsSayWhereWhatAndWhatToDo) {
  EXPECT_EQ(error_with("retires: 1"), "s.yaml:2: unknown key 'retires'; did you mean 'retries'?");
  for (const auto& [input, expected] : std::vector<Example>{
           {"resources: {gpu: 1}", "did you mean 'gpus'?"},
           {"gpus: 1", "move it under `resources`"},
           {"resources: {gpus: 1.5}", "a whole number, or a fraction below 1"},
           {"resources: {memory: 8}", "a size with a unit"},
           {"resources: {gpu_types: a100}", "no GPU is asked for"},
           {"resources: {cpus: '{n}'}", "no parameter is called 'n'"},
           {"retries: -1", "at least 0"},
           {"max_attempts: 2\nretries: 2", "no room for all the retries"},
           {"timeout: soon", "must be a duration"},
           {"priority: 0", "a positive weight"},
           {"signal: TREM", "did you mean 'TERM'?"},
           {"snapshot: yes", "true or false"},
           {"name: '-x'", "cannot be an experiment's name"},
           {"maximize: [a, b, a]", "'a' is an objective twice"},
           {"metrics: {a: 'a \\S+'}", "exactly one group"},
           {"metrics: {a: '(?<=a )(\\S+)'}", "no look-around"},
           {"start_when: {log: ready}", "no log before it starts"},
           {"done_when: {log: a, file: b}", "exactly one test"},
           {"done_when: {log: '('}", "bad pattern"},
           {"stage: [{from: a}]", "'to' is missing"},
           {"conda: a\nvenv: b", "both a 'venv' and a 'conda'"},
           {"env: {A-B: 1}", "cannot be a variable's name"},
           {"env: {CUDA_VISIBLE_DEVICES: 0}", "sweepq sets CUDA_VISIBLE_DEVICES itself"},
           {"workdir: '{trail_dir}'", "did you mean 'trial_dir'?"},
           {"workdir: '{trial:.2q}'", "unknown format"},
           {"workdir: '{args:hidra}'", "unknown style"},
           {"workdir: '{checkpoint}'", "nothing to match"},
           {"omit_args: [lr]", "no parameter is called 'lr'"},
           {"params: {lr: }", "has no value"},
           {"params: {lr: []}", "no values to choose from"},
           {"params: {2x: 1}", "cannot be a parameter's name"},
           {"params: {args: 1}", "built-in placeholder"},
           {"params: {lr: {loguniform: [1, 2]}}", "did you mean 'log_uniform'?"},
           {"params: {lr: {log_uniform: [-5, -1]}}", "not their exponents"},
           {"params: {lr: {log_normal: [1000, 1]}}", "would overflow"},
           {"params: {lr: {uniform: [-1e308, 1e308]}}", "overflows"},
           {"params: {lr: {uniform: [0.1, 0.2], q: 1}}", "no multiple of 1"},
           {"params: {lr: {uniform: [0, 1]}}", "a grid cannot cover"},
           {"params: {a: {choice: [1, 2], weights: [1]}}", "one weight for each value"},
           {"params: {a: {range: [5, 1]}}", "never gets from its first end"},
           {"params: {a: {range: [0.1, 0.5]}}", "needs a step"},
           {"params: {a: {range: [0, 1e30]}}", "more than 18 digits"},
           {"params: {a: [1, 2], c: {cases: {x: {a: 3}}}}", "'a' is also set at s.yaml:2"},
           {"params: {batch: 1, a: {expr: bacth}}", "did you mean 'batch'?"},
           {"seeds: 2\nparams: {seed: 1}", "also a parameter called 'seed'"},
           {"search: random", "needs a number of trials"},
           {"search: {method: grid, seed: 1}", "no use for a seed"},
       }) {
    EXPECT_THAT(error_with(input), testing::AllOf(StartsWith("s.yaml:2: "), HasSubstr(expected)));
  }
}

TEST(Experiment, AnAxisMustBeUsedSomewhere) {
  const auto error = [](const std::string& keys) {
    return error_of([&] { step_of("command: t {b}\nparams: {a: [1, 2], b: 1}\n" + keys); });
  };
  EXPECT_THAT(error(""), StartsWith("s.yaml:2: nothing uses 'a'"));
  EXPECT_THAT(error("exclude: a == 1"), HasSubstr("nothing uses 'a'"));
  EXPECT_THAT(error("setup: 'true # {a}'"), HasSubstr("nothing uses 'a'"));
  for (const char* use : {"omit_args: a", "env: {A: '{a}'}", "resources: {cpus: {expr: a}}"}) {
    EXPECT_EQ(error(use), "(no error)");
  }
  EXPECT_NO_THROW(step_of("command: t {b}\nparams: {a: [1, 2], b: {expr: a}}"));
  EXPECT_NO_THROW(step_of("command: t {b}\nparams: {c: {cases: {x: {b: 1}, y: {b: 2}}}}"));
}

TEST(Experiment, WarnsOfLikelySlips) {
  const auto warnings = read_experiment(definition_of("command: t {a}\n"
                                                      "params:\n  a: [1, 2, 1]\n  b: 0.5\n"
                                                      "seeds: 2"))
                            .warnings;
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("s.yaml:3: '1' is listed twice"),
                                    HasSubstr("s.yaml:5: nothing passes the seed on")));
}

TEST(Experiment, RefusesNumbersThatWouldBeOneText) {
  EXPECT_THAT(error_of([] { step_of("command: t {b}\nparams:\n  b: 0,5"); }),
              HasSubstr("s.yaml:3: '0,5' would be one piece of text"));
}

TEST(Resources, MayDependOnValues) {
  const Step step = step_of(R"(
command: t {args}
params: {n: [0, 2], type: a100}
resources:
  gpus: {n}
  gpu_types: ['{type}', h100]
  cpus: {expr: 1 + n / 2}
  memory: 1GB
  pools: {license: '{n}'}
  time: {expr: 60 + n}
)");
  const Params params = params_of({"n=2", "type=a100"});
  EXPECT_EQ(resources_of(step, params), (Resources{.gpus = 2,
                                                   .gpu_types = {"h100", "a100"},
                                                   .cpus = 2,
                                                   .memory_mib = 954,
                                                   .pools = {{"license", 2}},
                                                   .time = 62s,
                                                   .names_cpus = true}));
  EXPECT_EQ(resources_of(step, params_of({"n=0", "type=a100"})),
            (Resources{.memory_mib = 954, .time = 60s, .names_cpus = true}));
  EXPECT_EQ(render_invocation(step, params, first_attempt()).time_limit, 62s);
}

TEST(Resources, GpuMemoryAloneAsksForOneGpu) {
  const Step step = step_of("command: t\nresources: {gpu_memory: 2GiB}");
  EXPECT_EQ(resources_of(step, {}), (Resources{.gpus = 1, .gpu_memory_mib = 2048}));
  EXPECT_TRUE(step.mentions_gpus);
}

std::string name_of(const SpecFlags& flags) {
  return read_experiment(definition_of(flags)).name;
}

TEST(Flags, NameTheExperimentAfterItsCommand) {
  const Words command{"python", "-u", "src/train.py"};
  const std::string name = name_of({.command = command, .params = {"lr=1,2"}});
  EXPECT_THAT(name, MatchesRegex("train-[0-9a-f]{6}"));
  EXPECT_EQ(name_of({.command = command, .params = {"lr=1,2,3"}, .gpus = "1"}), name);
  EXPECT_NE(name_of({.command = {"python", "-u", "src/train.py", "--fast"}}), name);
  EXPECT_THAT(name_of({.command = {"python3", "-m", "lab.fit"}}), StartsWith("lab.fit-"));
  EXPECT_THAT(name_of({.command = {"A=1 /bin/sleep 1"}}), StartsWith("sleep-"));
  EXPECT_EQ(name_of({.command = command, .name = "mine"}), "mine");
}

TEST(Flags, ErrorsNameTheFlag) {
  const auto error = [](SpecFlags flags) {
    flags.command = {"t"};
    return error_of([&] { name_of(flags); });
  };
  EXPECT_THAT(error({.gpus = "0,1"}), StartsWith("--gpus: 'gpus' must be a whole number"));
  EXPECT_THAT(error({.jobs = "0"}), StartsWith("-j: "));
  EXPECT_THAT(error({.name = "\xFF"}), StartsWith("--name: '\\xff' is not UTF-8"));
  EXPECT_THAT(error({.params = {"a=1", "a=2"}}), StartsWith("-p a: this parameter is given twice"));
  EXPECT_THAT(error({.params = {"a=1"}, .only = {"b=1"}}), StartsWith("--only: no parameter"));
}

class Project : public testing::Test {
 protected:
  Definition load(const SpecFlags& flags, const Path& from = ".") const {
    return load_definition(flags, folder.path() / from, folder.path());
  }

  ScratchFolder folder;
};

TEST_F(Project, FlagsAreLaidOverTheFile) {
  folder.write("s.yaml",
               "command: t {args}\nparams: {a: [1, 2], b: 3}\nmaximize: acc\nmetrics: f1\n"
               "resources: {cpus: 2}\nsearch: random");
  const Definition definition = load({.file = "s.yaml",
                                      .params = {"a=5", "c=1..2"},
                                      .metrics = {"t=took (\\d+)"},
                                      .objectives = {{"minimize", "loss"}},
                                      .gpus = "0.5",
                                      .jobs = "9",
                                      .trials = "4"});
  const Step step = read_experiment(definition).step;
  EXPECT_THAT(step.space.names, ElementsAre("a", "b", "c"));
  EXPECT_EQ(step.space.size(), 2U);
  EXPECT_EQ(step.metrics, (std::vector<MetricSpec>{{"f1"}, {"t", "took (\\d+)"}, {"loss"}}));
  EXPECT_EQ(resources_of(step, {}), (Resources{.gpus = 0.5, .cpus = 2, .names_cpus = true}));
  EXPECT_EQ(step.resources_position.source, "--gpus");
  EXPECT_EQ(step.search.trials, 4U);
  EXPECT_EQ(step.max_parallel, 9);
  EXPECT_TRUE(definition.ignores_cpu_count);
}

TEST_F(Project, PathsAreFromTheProjectButMessagesUseThemAsTyped) {
  folder.write("exp/s.yaml", "command: t {args}\nrows: r.csv");
  folder.write("exp/r.csv", "a\r\n1\r\n1\r\n");
  make_folders(folder.path() / "other");
  const Definition definition = load({.file = "../exp/s.yaml"}, "other");
  EXPECT_EQ(definition.file, "exp/s.yaml");
  EXPECT_EQ(definition.folder, "exp");
  const Experiment experiment = read_experiment(definition);
  EXPECT_EQ(experiment.name, "exp/s.yaml");
  EXPECT_THAT(experiment.warnings, ElementsAre(StartsWith("../exp/r.csv:3: this row repeats")));
  EXPECT_EQ(read_experiment(load({.file = "s.yaml"}, "exp")).step.identity,
            experiment.step.identity);
}

TEST_F(Project, AMissingFileOffersItsNeighbour) {
  folder.write("sweep.yaml", "command: t\nrows: none.csv");
  EXPECT_EQ(error_of([&] { load({.file = "sweep.yml"}); }),
            "there is no file 'sweep.yml'; did you mean 'sweep.yaml'?");
  EXPECT_THAT(error_of([&] { load({.file = "sweep.yaml"}); }),
              StartsWith("sweep.yaml:2: there is no file 'none.csv'"));
}

TEST_F(Project, ADefinitionSurvivesBeingStored) {
  folder.write("s.yaml", "command: x\nparams: {a: ['true', [é]], b: {value: []}}\nenv:\n");
  folder.write("r.csv", "c\n\"1\n2\"\n");
  Definition definition =
      load({.file = "s.yaml", .command = {"t"}, .only = {"c=1"}, .rows = "r.csv", .jobs = "2"});
  apply_target_defaults(definition, {.local_defaults = parse_yaml("setup: [a, b]", "sweepq.yaml")});
  EXPECT_TRUE(decode_definition(encode_definition(definition)) == definition);
  EXPECT_THROW(decode_definition("{\"version\": 2}\n"), Error);
}

TrialId id_of(const std::string& yaml, const std::vector<std::string>& values = {}) {
  return trial_id(step_of(yaml), params_of(values));
}

TEST(Identity, NeverChanges) {
  EXPECT_EQ(to_string(id_of("command: t")), "b5dc36dfd36ac964");
  EXPECT_EQ(to_string(id_of("command: [t, '{args}']", {"lr=0.1", "on=true"})), "87d1122017122546");
  EXPECT_EQ(to_string(id_of("{command: t, workdir: w, env: {A: 1}, setup: s, venv: v, version: 2, "
                            "stage: {from: a, to: b}}")),
            "cf38d3f02f06abaf");
}

TEST(Identity, CoversWhatATrialComputes) {
  const std::string base = "command: t {args}\nparams: {a: 1}\n";
  for (const char* keys : {"workdir: w", "env: {A: 1}", "setup: s", "venv: v", "conda: v",
                           "version: 2", "stage: {from: a, to: b}", "omit_args: a"}) {
    EXPECT_NE(id_of(base + keys), id_of(base)) << keys;
  }
  EXPECT_NE(id_of(base, {"a=1"}), id_of(base, {"a=1.0"}));
  EXPECT_NE(id_of(base, {"a=1", "b=2"}), id_of(base, {"a=2", "b=1"}));
  EXPECT_NE(id_of("command: [a b]"), id_of("command: [a, b]"));
}

TEST(Identity, CoversNothingElse) {
  const std::string base = "command: t {args}\n";
  for (const char* keys :
       {"name: x", "resources: {gpus: 1}", "maximize: a", "retries: 2", "target: lab", "workdir: .",
        "params: {a: [1, 2]}", "resume_args: --resume", "snapshot: true", "done_when: {file: a}"}) {
    EXPECT_EQ(id_of(base + keys), id_of(base)) << keys;
  }
  EXPECT_EQ(id_of(base + "env: {A: 1, B: 2}", {"a=1", "b=2"}),
            id_of(base + "env: {B: 2, A: 1}", {"b=2", "a=1"}));
}

}  // namespace
}  // namespace sweepq

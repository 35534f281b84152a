#include "targets/slurm/kind.h"

#include <cmath>

#include <fmt/format.h>

#include "base/units.h"
#include "spec/fields.h"
#include "spec/messages.h"
#include "targets/slurm/allocation_agent.h"
#include "targets/slurm/checks.h"
#include "targets/slurm/node.h"
#include "targets/slurm/options.h"
#include "targets/slurm/pack_target.h"
#include "targets/slurm/queue_target.h"
#include "targets/slurm/script.h"
#include "targets/slurm/unattended.h"
#include "targets/ssh/agent_client.h"
#include "targets/ssh/kind.h"
#include "targets/this_machine.h"

namespace sweepq {
namespace {

void require_whole_gpus(const Resources& resources, const SourcePosition& where) {
  if (resources.gpu_memory_mib > 0 || resources.measures_gpu_memory) {
    throw Error(where, "Slurm hands out whole GPUs, so it cannot honour `gpu_memory`",
                "ask for `gpus` and `gpu_types`, or give the target `pack: true` to share GPUs");
  }
  if (resources.gpus != std::floor(resources.gpus)) {
    throw Error(where, "Slurm hands out whole GPUs, not fractions",
                "ask for `gpus: 1`, or give the target `pack: true` to share GPUs");
  }
}

/// A cluster whose commands are on this machine.
class SlurmSettings final : public TargetSettings {
 public:
  explicit SlurmSettings(SlurmRules rules) : rules_(std::move(rules)) {}

  const SlurmRules& rules() const { return rules_; }

  TargetTraits traits() const override {
    TargetTraits traits{.batch_system = "Slurm", .has_sbatch = true};
    if (rules_.pack) {
      traits.host_lifetime = rules_.pack->time.value_or(1h);
    } else {
      traits.max_queued = rules_.max_queued;
      traits.spans_nodes = true;
      traits.check_resources = require_whole_gpus;
    }
    return traits;
  }

  std::string key(const std::string& name) const override {
    return name + (rules_.pack ? " (packed)" : " (Slurm)");
  }

  std::unique_ptr<Target> make(EventLoop& loop, const std::string& key, const StepContext& context,
                               TargetListener& listener) const override {
    if (rules_.pack) {
      return std::make_unique<PackTarget>(loop, key, context, listener);
    }
    // The name under which the batches of earlier controllers, or of earlier agents, are recorded.
    const std::string& name = context.step().traits.is_remote ? key : context.step().target;
    return std::make_unique<QueueTarget>(loop, name, context, listener);
  }

  std::vector<Finding> doctor(const Inspection& inspection) const override {
    const Workspace& workspace = inspection.workspace;
    std::vector<Finding> findings = check_cluster(rules_, inspection.variables);
    add_findings(findings,
                 check_environment(inspection.target, inspection.variables, workspace.project()));
    if (!is_on_network_disk(nearest_existing(workspace.root()))) {
      findings.push_back(
          {true,
           "the workspace is on this machine's own disk; the nodes must see it at the same path"});
    }
    return findings;
  }

  void require_programs(const StepContext& context) const override {
    for (const char* program : {"sbatch", "squeue"}) {
      if (!find_program({.argv = {program}, .variables = context.variables})) {
        throw Error(context.step().target_position,
                    fmt::format("the target '{}' is a Slurm cluster, but {} is not on PATH",
                                context.step().target, program),
                    "run sweepq on one of the cluster's login nodes, or name one in `via`");
      }
    }
  }

  void require_fit(const Step& step, const Resources& resources) const override {
    const std::optional<Duration> needed = longest_run_of(step, resources);
    if (const auto time = rules_.pack ? rules_.pack->time : std::nullopt;
        time && needed && *needed >= *time - warning_margin(time, step.limits.grace)) {
      throw Error(step.resources_position,
                  fmt::format("a trial may take {} and can never start: the target's allocations "
                              "last {}, less {} for trials to end in",
                              format_duration(*needed), format_duration(*time),
                              format_duration(warning_margin(time, step.limits.grace))),
                  "raise the target's `pack: {time: ...}`");
    }
  }

  std::optional<std::string> find_rejection(const StepContext& context,
                                            const Resources& resources) const override {
    // A script has options of its own, which we would be asking without.
    return runs_script(context.step())
               ? std::nullopt
               : sweepq::find_rejection(rules_, resources, context.variables);
  }

  ScriptJob script_for(const Job& job) const override {
    return runs_script(job.context->step()) ? script_job_of(job)
                                            : ScriptJob{.text = standalone_script(job)};
  }

  Readiness test_readiness(const Job& job) const override {
    return runs_script(job.context->step()) ? readiness_of_script(job)
                                            : TargetSettings::test_readiness(job);
  }

  std::function<Sighting(const Job&)> job_finder() const override {
    return [jobs = UnattendedJobs()](const Job& job) mutable { return jobs.look_at_job(job); };
  }

 private:
  SlurmRules rules_;
};

/// A cluster whose login node is reached over SSH.
class LoginNodeSettings final : public SshSettings {
 public:
  LoginNodeSettings(RemoteRules login_node, SlurmRules rules)
      : SshSettings(std::move(login_node)), cluster_(std::move(rules)) {}

  const SlurmSettings* behind_host() const override { return &cluster_; }

  TargetTraits traits() const override {
    TargetTraits traits = cluster_.traits();
    traits.is_remote = true;
    return traits;
  }

  std::string key(const std::string& name) const override {
    return name + " via " + remote()->hosts.at(0) + (cluster_.rules().pack ? " (packed)" : "");
  }

  std::unique_ptr<Target> make(EventLoop& loop, const std::string& key, const StepContext& context,
                               TargetListener& listener) const override {
    auto login_node = std::make_unique<remote::AgentClient>(loop, key, context, listener);
    login_node->connect(listed_hosts(context.step().target, *remote()).at(0));
    return login_node;
  }

  void require_fit(const Step& step, const Resources& resources) const override {
    cluster_.require_fit(step, resources);
  }

  ScriptJob script_for(const Job& job) const override { return cluster_.script_for(job); }
  Readiness test_readiness(const Job& job) const override { return cluster_.test_readiness(job); }

  std::vector<Finding> check_host(const Node& /*target*/, const HostReading& /*reading*/,
                                  const Variables& login) const override {
    return check_cluster(cluster_.rules(), login);
  }

 private:
  SlurmSettings cluster_;
};

void refuse_remote_keys(const Node& target) {
  for (const std::string_view key : remote_rule_keys) {
    if (const Node* node = setting(target, key)) {
      throw Error(node->where, in_quotes(key) + " is for a cluster that is reached over SSH",
                  "name its login node in `via`, or remove it");
    }
  }
}

std::shared_ptr<const TargetSettings> parse_slurm(const Node& target, const Variables& variables) {
  SlurmRules rules = with_defaults_from(variables, read_slurm_rules(target));
  const Node* via = setting(target, "via");
  if (via == nullptr) {
    refuse_remote_keys(target);
    return std::make_shared<SlurmSettings>(std::move(rules));
  }
  if (const Node* lost_after = setting(target, "lost_after")) {
    throw Error(lost_after->where, "a cluster's jobs are waited for, however long it is away",
                "remove 'lost_after'");
  }
  return std::make_shared<LoginNodeSettings>(read_remote_rules(target, {read_destination(*via)}),
                                             std::move(rules));
}

constexpr auto slurm_verbs = std::to_array<InternalVerb>({
    {"slurm-job", 1, [](auto words) { return run_slurm_job(words[0]); }},
    {"slurm-rank", 3, [](auto words) { return run_slurm_rank(words[0], words[1], words[2]); }},
    {"slurm-agent", 1, [](auto words) { return run_slurm_agent(words[0]); }},
});

}  // namespace

const TargetKind slurm_kind{
    .name = "slurm", .shares_disk = true, .parse = parse_slurm, .verbs = slurm_verbs};

const SlurmRules& slurm_rules_of(const StepContext& context) {
  if (const auto* login_node = dynamic_cast<const LoginNodeSettings*>(context.target.get())) {
    return login_node->behind_host()->rules();
  }
  return dynamic_cast<const SlurmSettings&>(*context.target).rules();
}

}  // namespace sweepq

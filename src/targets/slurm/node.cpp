#include "targets/slurm/node.h"

#include <sys/mman.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include <fmt/format.h>

#include "base/error.h"
#include "base/hash.h"
#include "base/text.h"
#include "base/units.h"
#include "runner/command_watch.h"
#include "runner/execution.h"
#include "runner/staging.h"
#include "runner/supervisor.h"
#include "targets/agent/messages.h"
#include "targets/slurm/batch.h"
#include "targets/slurm/job_variables.h"
#include "targets/slurm/options.h"
#include "targets/slurm/published.h"
#include "targets/this_machine.h"

namespace sweepq {
namespace {

int number_from_slurm(const char* name) {
  return static_cast<int>(parse_integer(variable(name).value_or("")).value_or(0));
}

/// A file of this process's own, so that they are on no disk. It lasts as long as we do.
Path keep_in_memory(const Variables& variables) {
  Fd file(::memfd_create("variables", MFD_CLOEXEC));
  write_all(file, variables.encode(), "a file in memory");
  return fmt::format("/proc/self/fd/{}", file.release());
}

Variables variables_for(const std::string& context, const Workspace& workspace) {
  const Variables ours = Variables::current();
  const std::optional<Variables> saved = variables_of_published(workspace, context);
  Variables variables = saved ? variables_on_a_node(*saved, set_for_this_job(ours, saved)) : ours;
  // By this name Lightning learns that it has to start a process for each GPU itself. Otherwise it
  // insists on a task for each.
  if (number_from_slurm("SLURM_JOB_NUM_NODES") > 1 &&
      number_from_slurm("SLURM_NTASKS_PER_NODE") == 1) {
    variables.set("SLURM_JOB_NAME", "interactive");
  }
  return variables;
}

Job this_job(const BatchFolder& folder) {
  const std::string launch_requests = read_file(folder.requests());
  const auto index = static_cast<std::size_t>(number_from_slurm("SLURM_ARRAY_TASK_ID"));
  const std::optional<remote::LaunchRequest> launch_request =
      remote::decode_launch_request(split(launch_requests, '\n').at(index));
  if (!launch_request) {
    throw Error(folder.requests().string() + " is damaged");
  }
  const std::shared_ptr<StepContext> context = read_published_context(
      folder.workspace(), launch_request->work,
      keep_in_memory(variables_for(launch_request->work, folder.workspace())));
  Job job = job_of(*launch_request, context);
  // Slurm names the GPUs that it grants, but leaves a job without any free to see them all.
  context->may_see_gpus =
      context->may_see_gpus && job.resources.gpus == 0 && !variable("CUDA_VISIBLE_DEVICES");
  job.fair_cpus = number_from_slurm("SLURM_CPUS_PER_TASK");
  if (job.fair_cpus == 0) {
    job.fair_cpus = number_from_slurm("SLURM_CPUS_ON_NODE");
  }
  return job;
}

/// The list in the first of these variables that is set.
std::vector<std::string> gpus_in(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (const std::optional<std::string> list = variable(name)) {
      const auto ids = split(*list, ',');
      return {ids.begin(), ids.end()};
    }
  }
  return {};
}

Bindings bindings_on_this_node(const Job& job) {
  Bindings bindings = bindings_of(job);
  bindings.is_requeued = number_from_slurm("SLURM_RESTART_COUNT") > 0;
  bindings.nodes = job.resources.nodes;
  // Under a device cgroup, the job's GPUs are numbered from 0.
  bindings.host_gpu_ids = gpus_in({"CUDA_VISIBLE_DEVICES", "SLURM_STEP_GPUS", "SLURM_JOB_GPUS"});
  return bindings;
}

AttemptRequest request_on_this_node(const Job& job, const Bindings& bindings) {
  AttemptRequest request = make_request(job, bindings);
  if (request.container) {
    // An engine knows them by the whole node's numbers.
    request.container->gpus =
        gpus_in({"SLURM_STEP_GPUS", "SLURM_JOB_GPUS", "CUDA_VISIBLE_DEVICES"});
  }
  return request;
}

/// Has srun start a `slurm-rank` on each node, in place of the command.
void spread_over_nodes(AttemptRequest& request, const BatchFolder& folder, const Bindings& bindings,
                       int tasks) {
  request.argv = {"srun",
                  fmt::format("--nodes={}", bindings.nodes),
                  fmt::format("--ntasks={}", bindings.nodes * tasks),
                  fmt::format("--ntasks-per-node={}", tasks),
                  "--kill-on-bad-exit=1",
                  "--export=ALL",
                  "--unbuffered"};
  if (const std::optional<std::string> cpus = variable("SLURM_CPUS_PER_TASK")) {
    request.argv.push_back("--cpus-per-task=" + *cpus);  // srun 22.05 does not inherit it.
  }
  request.argv.insert(request.argv.end(),
                      {fs::read_symlink("/proc/self/exe"), "slurm-rank", folder.path(),
                       bindings.master_addr, std::to_string(bindings.port)});
  request.workdir = folder.workspace().root();
  request.stage.clear();
  request.container.reset();
  request.mounts.clear();
  request.variables.clear();
  // srun answers TERM by killing its tasks, and passes other signals to all of their processes. But
  // it also passes on the end of its input, at which each node ends its part in the trial's own
  // way.
  request.ends_with_its_input = true;
  request.grace += 2s;
}

/// A command with an srun of its own runs once, and reaches the other nodes itself.
void require_same_on_all_nodes(const AttemptRequest& request, const Job& job, Bindings bindings) {
  bindings.node_rank = 1;
  if (!request.stage.empty() || make_request(job, bindings).command != request.command) {
    throw Error(
        "a command that calls srun runs only on the first node, so it cannot have `stage` "
        "or {node_rank}",
        "take srun out, or have its tasks read NODE_RANK");
  }
}

void clean_up_copies(const AttemptRequest& request) {
  for (const CopyRequest& copy : request.stage) {
    if (copy.cleanup) {
      clean_up_copy(copy.to);
    }
  }
}

}  // namespace

int run_slurm_job(const std::string& batch) {
  const SignalQueue signals = become_supervisor();
  const BatchFolder folder(batch);
  const std::string id =
      variable("SLURM_ARRAY_JOB_ID").value_or(variable("SLURM_JOB_ID").value_or(""));
  try_append(folder.activity(), id + '\n');

  Job job = this_job(folder);
  if (job.context->step().has_other_targets &&
      !folder.begin(number_from_slurm("SLURM_ARRAY_TASK_ID"))) {
    return 0;
  }
  Bindings bindings = bindings_on_this_node(job);
  bindings.port = find_free_port();
  if (bindings.nodes > 1) {
    bindings.master_addr = this_host();
    job.role = {bindings.nodes, 0, bindings.master_addr, bindings.port};
  }
  AttemptRequest request = request_on_this_node(job, bindings);
  request.requeues = number_from_slurm("SLURM_RESTART_COUNT");
  request.time_limit = folder.read_record().value_or(BatchRecord{}).time_limit;
  if (bindings.nodes > 1 && request.may_call_srun) {
    require_same_on_all_nodes(request, job, bindings);
  } else if (bindings.nodes > 1) {
    spread_over_nodes(request, folder, bindings, tasks_per_node(slurm_rules_of(*job.context)));
  }

  const Report report = supervise_alone(request, signals);
  clean_up_copies(request);
  try_append(folder.activity(), id + '\n');
  if (!report.outcome) {
    throw Error(report.message.empty() ? "another job has this attempt" : report.message);
  }
  return report.outcome->exit_code.value_or(1);
}

int run_slurm_rank(const std::string& batch, const std::string& master_addr,
                   const std::string& port) {
  const SignalQueue signals = become_supervisor();
  std::thread([] {
    char ignored = 0;
    while (::read(STDIN_FILENO, &ignored, 1) > 0) {
    }
    ::kill(::getpid(), warning_signal);
  }).detach();
  Job job = this_job(BatchFolder(batch));
  job.role = {job.resources.nodes,
              number_from_slurm("SLURM_NODEID"),
              master_addr,
              static_cast<int>(parse_integer(port).value_or(0)),
              tasks_per_node(slurm_rules_of(*job.context)),
              number_from_slurm("SLURM_LOCALID")};
  AttemptRequest request = request_on_this_node(job, bindings_on_this_node(job));
  // The first node keeps those.
  request.timeout = request.stall = request.time_limit = std::nullopt;

  const AttemptFolder folder(job.context->workspace.attempt_dir(job.attempt));
  Interruptions interruptions(signals, folder);
  // A token of its own, as it names this node's container.
  const Claim claim{.supervisor = this_process(), .token = unique_token(), .taken = wall_time()};
  const Outcome outcome =
      Execution(request, claim, folder, interruptions)
          .run(STDOUT_FILENO,
               {.tell = [](const std::string& line) { fmt::print(stderr, "sweepq: {}\n", line); }});
  clean_up_copies(request);
  // After a signal, a bad exit would have srun kill the nodes that are still saving their state.
  const bool was_signalled = outcome.cause != Cause::exit && outcome.cause != Cause::collision;
  return was_signalled ? 0 : outcome.exit_code.value_or(1);
}

}  // namespace sweepq

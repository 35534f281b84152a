#include "runner/container_run.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <utility>

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"
#include "runner/engine_flags.h"

namespace sweepq {
namespace {

constexpr auto init_script = std::to_array<std::pair<std::string_view, std::string_view>>({
#include "container_init.inc"
});

/// Reads a script up to a line that is `$0`, and runs it. So no variable's value is on a command
/// line, or in the engine's records.
constexpr const char* script_reader =
    R"(until [ "${sweepq_line-}" = "$0" ]; do sweepq_script="${sweepq_script-}${sweepq_line-}
"; IFS= read -r sweepq_line || exit 125; done; eval "$sweepq_script")";

/// The engines' own statuses, and those of a killed client, are from here up.
constexpr int first_engine_status = 125;

constexpr mode_t usual_umask = 022;

/// An engine may never manage to remove a container, as when one of its mounts hangs.
constexpr Duration longest_removal = 30s;

std::string container_name(const Claim& claim) {
  return "sweepq-" + claim.token;
}

/// The step's `env` is for the inside, so the engine gets none of it.
Variables variables_for_engine(const AttemptRequest& request, Interruptions& interruptions) {
  Variables submitters = submitters_variables(request);
  const std::vector<std::string>& setup = request.container.value().setup;
  if (setup.empty()) {
    return submitters;
  }
  try {
    const std::optional<std::string> printed =
        run_tool(with_submitters_settings(
                     {.argv = setup, .variables = submitters, .workdir = request.workdir}),
                 [&](Duration time) { return !interruptions.wait(time); });
    return printed ? Variables::decode(*printed) : submitters;
  } catch (const Error& error) {
    throw Error(fmt::format("the container's `setup` failed: {}", error.what()));
  }
}

/// Both ends of a pipe that already holds the text, so that writing never waits for the engine.
std::pair<Fd, Fd> pipe_holding(const std::string& text) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) {
    throw SystemError("create a pipe");
  }
  std::pair<Fd, Fd> pipe(ends[0], ends[1]);
  if (::fcntl(ends[1], F_SETPIPE_SZ, static_cast<int>(text.size())) < 0) {
    throw SystemError("pass this many variables to a container");
  }
  write_all(pipe.second, text, "the container's input");
  return pipe;
}

}  // namespace

ContainerRun::ContainerRun(const AttemptRequest& request, const Claim& claim,
                           Interruptions& interruptions)
    : request_(request),
      container_(request.container.value()),
      claim_(claim),
      interruptions_(interruptions),
      daemons_(std::in_place),
      host_variables_(variables_for_engine(request, interruptions)),
      engine_(find_engine(container_.engine, host_variables_)) {
  if (engine_ == ContainerEngine::apptainer) {
    daemons_.reset();  // All that it starts is this job's.
  }
}

pid_t ContainerRun::start(int log, Fd& input) {
  Container container = container_;
  container.image = image_to_run(engine_, container.image, host_variables_);
  ChildCommand client = with_submitters_settings(
      {.argv = engine_run_command(engine_, container, request_.mounts, container_name(claim_)),
       .variables = host_variables_,
       .workdir = request_.workdir});
  client.settings.ignored_signals.emplace();  // A shell cannot trap what it was born ignoring.
  client.argv.insert(client.argv.end(), {"-c", script_reader, token_argument(claim_)});
  client.argv.insert(client.argv.end(), request_.argv.begin(), request_.argv.end());
  auto [reader, writer] = pipe_holding(script());
  input = std::move(writer);
  return spawn(client, {.input = reader.get(), .output = log, .errors = log});
}

void ContainerRun::finish(Outcome& outcome) {
  const bool ended_by_itself = outcome.cause == Cause::exit;
  const bool has_started = path_exists(receipt());
  if (outcome.exit_code >= first_engine_status || !find_survivors(claim_).empty()) {
    remove(ended_by_itself ? request_.grace : 0ms);
  }
  if (ended_by_itself && !has_started) {
    outcome.detail = fmt::format("{} could not start the image {}",
                                 container_engine_names.of(engine_), container_.image);
    outcome.exit_code = outcome.exit_code == 0 ? first_engine_status : outcome.exit_code;
  }
  remove_tree(receipt());
}

void ContainerRun::remove(Duration grace) {
  for (const Stopwatch waited; waited.elapsed() < grace && !find_survivors(claim_).empty();) {
    interruptions_.wait(100ms);
  }
  const Stopwatch trying;
  while (!try_to_remove_container(engine_, container_name(claim_), host_variables_) &&
         trying.elapsed() < longest_removal) {
    interruptions_.wait(250ms);
  }
  end_survivors(claim_, SIGKILL, 0ms, interruptions_);
  remove_tree(receipt());
}

std::string ContainerRun::script() const {
  Variables inside;
  inside.set("HOME", container_.home);
  // The image may have no name for our uid, and Python's getpass looks here first.
  inside.set("USER", host_variables_.get("USER").value_or("user"));
  for (const std::string& entry : host_variables_.entries()) {
    const std::string name = entry.substr(0, entry.find('='));
    if (name.starts_with("SLURM_") || std::ranges::count(container_.forward_env, name) > 0) {
      inside.set(name, host_variables_.get(name).value_or(""));
    }
  }
  for (const auto& [name, value] : request_.variables) {
    inside.set(name, value);
  }
  add_preload(request_, inside);
  constexpr const char* devices = "CUDA_VISIBLE_DEVICES";
  const std::string on_the_host =
      inside.get(devices).value_or(host_variables_.get(devices).value_or(""));
  inside.set(devices, gpus_as_seen_inside(engine_, container_, on_the_host));
  inside.set(token_variable, claim_.token);
  return fmt::format(
      "sweepq_signal={} sweepq_grace={} sweepq_receipt={}\numask {:o}\n"
      "sweepq_export() {{ export {}; "
      "}}\n{}{}\n",
      request_.signal, request_.grace / 100ms, shell_quote(receipt().native()),
      request_.umask.value_or(inherited_settings().umask.value_or(usual_umask)),
      shell_join(inside.entries()), init_script.front().second, token_argument(claim_));
}

Path ContainerRun::receipt() const {
  return attempt_dir_of(request_) / ("entered." + claim_.token);
}

}  // namespace sweepq

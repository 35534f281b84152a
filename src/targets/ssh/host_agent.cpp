#include "targets/ssh/host_agent.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/hash.h"
#include "base/socket.h"
#include "base/text.h"
#include "base/units.h"
#include "runner/gpu_turns.h"
#include "runner/live_commands.h"
#include "targets/agent/agent.h"
#include "targets/local/local_target.h"
#include "targets/logout.h"
#include "targets/ssh/kind.h"
#include "targets/ssh/output_feed.h"
#include "targets/ssh/remote_workspace.h"
#include "targets/this_machine.h"

namespace sweepq::remote {
namespace {

/// sshd may take hours to notice that a connection is dead.
constexpr Duration longest_wait_for_requests = 2min;

/// A flood of output must not keep other replies waiting behind it.
constexpr std::int64_t most_unacknowledged = bytes_per_mib;

/// The one at which the controller reached us, which is the likeliest to work for other hosts too.
std::string own_address() {
  const std::string connection = variable("SSH_CONNECTION").value_or("");
  const std::vector<std::string_view> words = split(connection, ' ');
  return words.size() == 4 ? std::string(words[2]) : this_host();
}

class HostAgent final : public Agent {
 public:
  HostAgent(EventLoop& loop, Channel& controller, const Attach& attach, const Variables& login)
      : Agent(loop,
              [login, workspace = RemoteWorkspace(attach.remote_workspace)] {
                return read_for_login(login, workspace);
              }),
        controller_(controller),
        remote_workspace_(attach.remote_workspace),
        target_name_(attach.target),
        login_(login),
        output_timer_(loop, [this] { send_output(); }),
        waits_timer_(loop, [this] { report_waits(); }) {
    remote_workspace_.establish();
    // In place, so that running trials can still be reached when the disk is full.
    write_all(open_file(remote_workspace_.agent_file(), O_WRONLY | O_CREAT), token_,
              remote_workspace_.agent_file());
    take_over(attach.attempts);
    waits_timer_.set(0ms);
  }

  void handle(const AgentRequest& request) {
    std::visit([this](const auto& specific) { this->on(specific); }, request);
  }

  void moved(AttemptId attempt, const Placement& placement, bool is_running) override {
    if (const auto followed = attempts_.find(attempt); followed != attempts_.end()) {
      followed->second.is_running = is_running;
      Agent::moved(attempt, placement, is_running);
      output_timer_.set_unless_pending(0ms);
    }
  }

  bool has_trials_for(const std::string& /*target*/) const override { return has_trials_; }

  void host_joined(const JoinedHost& host) override {
    allocations_.insert(host.name);
    Agent::host_joined(host);
  }

  void host_left(const std::string& host) override {
    allocations_.erase(host);
    Agent::host_left(host);
  }

  void refused(AttemptId attempt, const std::string& reason, Duration pause) override {
    if (attempts_.contains(attempt)) {
      send(Refused{attempt, reason, pause});
    }
    forget(attempt);
  }

  void ended(AttemptId attempt, const Outcome& outcome) override {
    if (const auto followed = attempts_.find(attempt); followed != attempts_.end()) {
      followed->second.outcome = outcome;
      output_timer_.set(0ms);
    } else {
      forget(attempt);
    }
  }

  void rejected(AttemptId attempt, const Outcome& outcome) override {
    if (attempts_.contains(attempt)) {
      send(Ended{.attempt = attempt, .outcome = outcome, .is_rejection = true});
    }
    forget(attempt);
  }

  void became_quiet() override {
    if (!is_tidying_ || (target_ && target_->is_busy())) {
      return;
    }
    is_tidying_ = false;
    contexts_.clear();
    loop_.in_background([remote_workspace = remote_workspace_] { return remote_workspace.tidy(); },
                        [this](std::vector<std::string> written) {
                          send(Tidied{remote_workspace_.root(), std::move(written)});
                        });
  }

 protected:
  void send(const AgentReply& reply) override { controller_.send(encode(reply)); }

  std::shared_ptr<const StepContext> read_context(const std::string& token) override {
    if (const auto define = unwritten_.find(token); define != unwritten_.end()) {
      remote_workspace_.keep_context(define->second, login_);
      unwritten_.erase(define);
    }
    return remote_workspace_.read_context(token);
  }

  void on(const LaunchRequest& request) override {
    if (is_latest_agent()) {
      attempts_[request.attempt] = {.received = {request.attempt},
                                    .is_running = !request.placement.host.empty()};
      Agent::on(request);
    }
  }

  void launch(Job job, const LaunchRequest& request) override {
    const std::string& host = job.placement.host;
    if (job.context->step().traits.is_cluster() && !host.empty() && !allocations_.contains(host)) {
      refused(job.attempt, "its allocation ended first", 0ms);
      return;
    }
    const bool leads_others = job.role.nodes > 1 && job.role.rank == 0;
    if (leads_others) {
      job.role.master_addr = own_address();
      job.role.port = find_free_port();
    }
    if (request.has_empty_folder) {
      remove_tree(remote_workspace_.trial_dir(job.attempt.trial));
    }
    const Path folder = remote_workspace_.attempt_dir(job.attempt);
    make_one_folder(folder);
    replace_file(folder / "errand", encode(launch_request_of(job)));
    target_for(job).launch(job);
    if (leads_others) {
      send(Gathering{job.attempt, job.role.master_addr, job.role.port});
    }
    output_timer_.set_unless_pending(output_period_);
  }

 private:
  struct Attempt {
    Received received;
    bool is_running = false;
    std::optional<Outcome> outcome;
    bool is_reported = false;
    std::string waits_for;
  };

  void take_over(const std::vector<Received>& wanted) {
    for (const Received& received : wanted) {
      attempts_[received.attempt] = {received};
    }
    std::set<AttemptId> adopted;
    for (const std::string& name : list_folder(remote_workspace_.attempts())) {
      if (const std::optional<AttemptId> attempt = adopt(remote_workspace_.attempts() / name)) {
        adopted.insert(*attempt);
      } else {
        remove_tree(remote_workspace_.attempts() / name);
      }
    }
    LiveCommands live_commands;
    for (const Received& received : wanted) {
      if (!adopted.contains(received.attempt)) {
        // If its folder was deleted under it, it must not run on beside its next attempt.
        const AttemptFolder folder(remote_workspace_.attempt_dir(received.attempt));
        report_missing(received, /*was_running=*/live_commands.kill(folder));
      }
    }
    if (given_up_.empty()) {
      report_ready();
    }
  }

  void report_missing(const Received& received, bool was_running) {
    if (!was_running && received.bytes == Received().bytes) {
      refused(received.attempt, "it never reached its host", 0ms);
      return;
    }
    send(Ended{received.attempt,
               {.cause = Cause::loss,
                .started = wall_time(),
                .ended = wall_time(),
                .detail = "its files have gone from its host"}});
    forget(received.attempt);
  }

  std::optional<AttemptId> adopt(const Path& folder) {
    const auto launch_request =
        decode_launch_request(read_if_exists(folder / "errand").value_or(""));
    if (!launch_request || size_of_file(remote_workspace_.contexts() / launch_request->work) == 0) {
      return std::nullopt;
    }
    const Job job = job_for(*launch_request);
    const std::optional<Placement> placement = target_for(job).adopt(job);
    if (!placement) {
      return std::nullopt;
    }
    if (const auto followed = attempts_.find(job.attempt); followed != attempts_.end()) {
      followed->second.is_running = !placement->host.empty();
      output_timer_.set(0ms);
    } else {
      given_up_.insert(job.attempt);
      target_->stop(job.attempt);
    }
    return job.attempt;
  }

  void report_ready() {
    loop_.in_background(read_host_, [this](const HostReading& reading) { send(Ready{reading}); });
    if (logout_warning("/", login_)) {
      notice(
          "it may end your processes when a connection closes, so trials would not survive a cut; "
          "ask its administrator about KillUserProcesses");
    }
  }

  using Agent::on;
  void on(const Attach& /*again*/) {}

  void on(const Ping& /*request*/) {
    try_append("contact", "");
    ::utimensat(AT_FDCWD, "contact", nullptr, 0);  // A rented machine ends itself without this.
    send(Pong{});
  }

  void on(const Define& request) {
    unwritten_[request.token] = request;
    contexts_.erase(request.token);
  }

  void on(const Release& request) {
    if (request.has_unfetched_files) {
      keep_files_of(request.attempt);
    }
    forget(request.attempt);
  }

  void on(const Acknowledge& request) {
    unacknowledged_ -= request.output_bytes;
    if (std::exchange(is_throttled_, false)) {
      output_timer_.set(0ms);
    }
  }

  void on(const AwaitGpus& request) {
    wait_for_gpus(gpu_claims_folder(), remote_workspace_.root(), request.uuids);
  }

  void on(const Want& request) {
    has_trials_ = request.example.has_value();
    if (has_trials_) {
      const Job job = job_for(*request.example);
      target_for(job).want_hosts(job, request.trials);
    }
  }

  void on(const Tidy& /*request*/) {
    has_trials_ = false;
    is_tidying_ = true;
    if (target_) {
      target_->tidy_up();
    }
    became_quiet();
  }

  void keep_files_of(AttemptId attempt) {
    if (const std::optional<Path> place = remote_workspace_.set_aside(attempt)) {
      notice("what trial " + short_name(attempt.trial) + " left unfetched is in " +
             place->native());
    }
  }

  void forget(AttemptId attempt) {
    if (given_up_.contains(attempt)) {
      keep_files_of(attempt);
    }
    attempts_.erase(attempt);
    remove_tree(remote_workspace_.attempt_dir(attempt));
    if (given_up_.erase(attempt) > 0 && given_up_.empty()) {
      report_ready();
    }
  }

  void send_output() {
    bool is_any_running = false;
    bool has_more = false;
    for (auto& [attempt, followed] : attempts_) {
      if (followed.is_reported || (!followed.is_running && !followed.outcome)) {
        continue;
      }
      has_more = !send_output_of(followed) || has_more;
      is_any_running = is_any_running || !followed.is_reported;
    }
    is_throttled_ = unacknowledged_ > most_unacknowledged;
    if (is_any_running && !is_throttled_) {
      output_timer_.set(has_more ? 1ms : output_period_);
    }
  }

  /// A few pieces, so that all attempts get their turn. Returns whether that was all.
  bool send_output_of(Attempt& followed) {
    const AttemptId attempt = followed.received.attempt;
    for (std::size_t piece = 0; piece <= followed_files.size(); ++piece) {
      const auto output =
          next_output(AttemptFolder(remote_workspace_.attempt_dir(attempt)), followed.received);
      if (output) {
        unacknowledged_ += std::ssize(output->bytes) / 2;
        send(*output);
        continue;
      }
      if (followed.outcome) {
        followed.is_reported = true;
        send(Ended{attempt, *followed.outcome,
                   !list_folder(remote_workspace_.trial_dir(attempt.trial)).empty()});
      }
      return true;
    }
    return false;
  }

  /// Reports what the target has no call for.
  void report_waits() {
    if (!is_latest_agent()) {
      return;
    }
    const auto update = [this](std::string& told, std::optional<AttemptId> attempt,
                               const std::string& reason) {
      if (std::exchange(told, reason) != reason) {
        send(Waiting{attempt, reason});
      }
    };
    for (auto& [attempt, followed] : attempts_) {
      update(followed.waits_for, attempt, target_->why_waiting(attempt));
    }
    update(why_no_host_, std::nullopt, target_ ? target_->why_no_host() : "");
    waits_timer_.set(1s);
  }

  bool is_latest_agent() {
    const bool is_so = read_if_exists(remote_workspace_.agent_file()) == token_;
    if (!is_so) {
      loop_.stop();
    }
    return is_so;
  }

  Target& target_for(const Job& job) {
    const auto* cluster = dynamic_cast<const SshSettings&>(*job.context->target).behind_host();
    if (target_) {
      return *target_;
    }
    if (!cluster) {
      auto local =
          std::make_unique<LocalTarget>(loop_, remote_workspace_, remote_workspace_.root(), *this);
      local->set_variables(login_);
      target_ = std::move(local);
    } else {
      target_ = cluster->make(loop_, target_name_, *job.context, *this);
    }
    output_period_ = cluster ? 500ms : 50ms;  // A cluster's disk is shared with everyone.
    return *target_;
  }

  Channel& controller_;
  RemoteWorkspace remote_workspace_;
  std::string target_name_;
  Variables login_;
  std::string token_ = unique_token();
  /// Each is written with the first launch request that needs it, which is refused if that fails.
  std::map<std::string, Define> unwritten_;
  std::map<AttemptId, Attempt> attempts_;
  /// They are being stopped, and no new trial starts beside them.
  std::set<AttemptId> given_up_;
  std::set<std::string> allocations_;
  std::string why_no_host_;
  bool has_trials_ = false;
  bool is_tidying_ = false;
  std::int64_t unacknowledged_ = 0;
  bool is_throttled_ = false;
  Duration output_period_{};
  Timer output_timer_;
  Timer waits_timer_;
};

/// Supervisors inherit our standard error, and would keep the session open through it.
class MutedErrors {
 public:
  MutedErrors() : original_(::fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0)) {
    ::dup2(open_file("/dev/null", O_WRONLY).get(), STDERR_FILENO);
  }
  MutedErrors(const MutedErrors&) = delete;
  MutedErrors& operator=(const MutedErrors&) = delete;
  ~MutedErrors() { ::dup2(original_.get(), STDERR_FILENO); }

 private:
  Fd original_;
};

}  // namespace

void serve_as_agent(Fd socket, const Variables& login) {
  const MutedErrors muted;
  EventLoop loop;
  Timer silence(loop, [&] { loop.stop(); });
  std::optional<Channel> controller;
  std::optional<HostAgent> agent;
  const auto on_line = [&](const std::string& line) {
    silence.set(longest_wait_for_requests);
    const AgentRequest request = decode_agent_request(line).value();
    if (agent) {
      agent->handle(request);
    } else {
      agent.emplace(loop, controller.value(), std::get<Attach>(request), login);
    }
  };
  controller.emplace(loop, std::move(socket), on_line, [&] { loop.stop(); });
  silence.set(longest_wait_for_requests);
  loop.run();
}

}  // namespace sweepq::remote

#include "targets/cloud/cloud_target.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/format.h>

#include "base/hash.h"
#include "base/text.h"
#include "base/units.h"
#include "targets/cloud/calling.h"
#include "targets/cloud/kind.h"
#include "targets/cloud/sizing.h"

namespace sweepq {

using cloud::CloudRules;
using cloud::Rental;

CloudTarget::CloudTarget(EventLoop& loop, std::string name, const Workspace& workspace,
                         TargetListener& listener)
    : loop_(loop),
      name_(std::move(name)),
      listener_(listener),
      access_{workspace, cloud::AccountFolder(workspace, name_)},
      fleet_(read_account(), fmt::format("sweepq-{}-", unique_token().substr(0, 10))),
      saved_(fleet_.account()),
      timer_(loop, [this] { tick(); }) {
  timer_.set(0ms);
}

cloud::Account CloudTarget::read_account() {
  try {
    access_.variables = access_.folder.read_variables();
    return access_.folder.read();
  } catch (const Error& error) {
    damage_ = error.what();
    return {.target = name_};
  }
}

void CloudTarget::expect(const StepContext& context) {
  fleet_.experiments().insert(context.experiment.name);
  if (!contexts_served_.insert(context.token).second) {
    return;
  }
  access_.variables = context.variables;
  access_.rules = cloud::cloud_rules_of(context);
  fleet_.set_rules(*access_.rules);
  sample_ = {.rules_since = wall_time()};
  access_.remote = remote_rules_of(context);
  if (hosts_) {
    hosts_->update(context);
  } else {
    hosts_.emplace(loop_, cloud_key(name_), context, listener_);
    offer_hosts();
  }
  timer_.set(0ms);
}

void CloudTarget::launch(const Job& job) {
  fleet_.used(job.placement.host);
  hosts_.value().launch(job);
}

std::vector<Placement> CloudTarget::peers_of(AttemptId attempt) const {
  return hosts_.value().peers_of(attempt);
}

void CloudTarget::measure(const std::string& host, const std::function<void(HostReading)>& done) {
  hosts_.value().measure(host, done);
}

void CloudTarget::want_hosts(const Job& job, int trials) {
  if (const std::optional<std::string> reason = find_denial(job)) {
    loop_.post([this, trial = job.attempt.trial, reason] {
      listener_.host_denied(cloud_key(name_), trial, *reason);
    });
  } else if (hearing_) {
    hearing_->push_back({job.resources, trials});
  } else {
    timer_.set_unless_pending(0ms);
  }
}

std::optional<std::string> CloudTarget::find_denial(const Job& job) const {
  const CloudRules& rules = *access_.rules;
  if (job.resources.nodes > rules.max_hosts) {
    return fmt::format("a trial needs {}, but '{}' may have only {}; raise `max_hosts`",
                       count_of(job.resources.nodes, "node"), name_, rules.max_hosts);
  }
  const Duration needed = longest_run_of(job.context->step(), job.resources).value_or(0s);
  if (const Duration life = sample_.time_left.value_or(cloud::working_life(rules.max_age));
      needed >= life) {
    return fmt::format(
        "an instance of '{}' has {} for a trial, which is too little; raise `max_age`", name_,
        format_duration(std::max(life, 0ms)));
  }
  if (sample_.reading) {
    Resources wanted = job.resources;
    HostRules limits = access_.remote->limits;
    if (!sample_.time_left) {
      // The catalogue does not name GPUs as their driver does.
      wanted.gpu_types.clear();
      limits.gpus.reset();
    }
    const JoinedHost example{
        .name = rules.instance_type, .target = name_, .reading = *sample_.reading, .rules = limits};
    if (std::optional<std::string> misfit = listener_.find_misfit(wanted, example)) {
      return misfit;
    }
  }
  return damage_ ? damage_ : fleet_.denial();
}

std::string CloudTarget::why_no_host() const {
  return demands_.empty() ? "" : fleet_.why_no_host(wall_time());
}

void CloudTarget::tidy_up() {
  if (hosts_) {
    hosts_->tidy_up();
  }
  timer_.set(0ms);
}

bool CloudTarget::is_busy() const {
  const bool has_news = fleet_.account() != saved_ && !cannot_save_ && !damage_;
  return !is_needed() &&
         (is_calling_ || has_news || fleet_.has_loose_ends() || (hosts_ && hosts_->is_busy()));
}

bool CloudTarget::is_needed() const {
  return std::ranges::any_of(fleet_.account().experiments, [this](const std::string& name) {
    return listener_.is_under_way(name);
  });
}

void CloudTarget::tick() {
  if (is_calling_) {
    return;
  }
  std::erase_if(fleet_.experiments(),
                [this](const std::string& name) { return !listener_.is_under_way(name); });
  if (!is_needed()) {
    contexts_served_.clear();  // So that a `retry` starts with a clean slate.
  }
  const cloud::Situation situation = survey();
  if (situation.hosts_wanted > 0 && !sample_.is_looked_up) {
    look_up_type();
    return;
  }
  carry_out(fleet_.decide(situation));
  if (!fleet_.account().rentals.empty() || !demands_.empty()) {
    timer_.set_unless_pending(500ms);
  }
  if (!is_needed() && !is_busy()) {
    listener_.became_quiet();
  }
}

cloud::Situation CloudTarget::survey() {
  cloud::Situation situation{.now = wall_time(), .is_needed = is_needed()};
  // The engine does not say when trials have stopped waiting, so it is asked afresh each time.
  hearing_.emplace();
  listener_.reconsider();
  demands_ = std::exchange(hearing_, std::nullopt).value();
  for (const Rental& rental : fleet_.account().rentals) {
    if (!offered_.contains(rental.name) || rental.is_ending) {
      continue;
    }
    const SshHostState& state = situation.hosts[rental.name] = hosts_->state_of(rental.name);
    // One that lacks GPUs says nothing of what the next will have.
    if (state.reading && !rental.lacks_gpus(*state.reading) && !sample_.time_left &&
        rental.asked >= sample_.rules_since) {
      sample_.reading = state.reading;
      sample_.time_left = access_.host_of(rental).ends_at.value() - situation.now;
    }
  }
  situation.hosts_wanted = hosts_wanted();
  situation.gpus_promised = gpus_promised();
  situation.gathers_hosts = std::ranges::any_of(
      demands_, [](const Demand& demand) { return demand.resources.nodes > 1; });
  return situation;
}

int CloudTarget::hosts_wanted() const {
  double hosts = 0;
  for (const auto& [resources, trials] : demands_) {
    if (sample_.reading) {
      hosts += cloud::hosts_filled_by(trials, resources, *sample_.reading, access_.remote->limits);
    } else if (trials > 0) {
      hosts = 1;  // It will show how many more it takes.
    }
  }
  return static_cast<int>(std::ceil(hosts - 1e-9));
}

int CloudTarget::gpus_promised() const {
  if (sample_.reading) {
    // MIG instances are not counted, since the next instance may be split otherwise.
    return static_cast<int>(
        std::ranges::count(sample_.reading->gpus, false, &Gpu::is_mig_instance));
  }
  const auto wants_gpu = [](const Demand& demand) { return demand.resources.gpus > 0; };
  return std::ranges::any_of(demands_, wants_gpu) ? 1 : 0;
}

void CloudTarget::look_up_type() {
  const auto look_up = [access = access_] {
    // The user may lack the right to ask. If the type is wrong, the launch says so.
    std::optional<HostReading> reading;
    cloud::failure_of([&] {
      reading =
          cloud::open_provider(access.rules->place, access.variables)->look_up_type(*access.rules);
    });
    return reading;
  };
  is_calling_ = true;
  loop_.in_background(look_up, [this, rules = access_.rules](std::optional<HostReading> reading) {
    is_calling_ = false;
    if (rules == access_.rules) {
      sample_.is_looked_up = true;
      sample_.reading = sample_.reading ? sample_.reading : std::move(reading);
    }
    tick();
  });
}

void CloudTarget::offer_hosts() {
  for (const Rental& rental : fleet_.account().rentals) {
    if (hosts_ && !rental.is_ending && !rental.address.empty() &&
        std::exchange(offered_[rental.name], rental.address) != rental.address) {
      hosts_->add(access_.host_of(rental));
    }
  }
}

void CloudTarget::carry_out(const cloud::Decisions& decisions) {
  for (const std::string& text : decisions.notices) {
    listener_.notice(text);
  }
  for (const auto& [name, cause, detail] : decisions.remove) {
    if (offered_.erase(name) > 0) {
      hosts_->remove(name, cause, detail);
    }
  }
  for (const std::string& name : decisions.measure) {
    hosts_->refresh(name);
  }
  for (const std::string& name : decisions.retire) {
    hosts_->retire(name, [this, name] {
      offered_.erase(name);
      fleet_.retired(name);
      timer_.set(0ms);
    });
  }
  offer_hosts();

  std::optional<cloud::Account> account;
  if (fleet_.account() != saved_ && !damage_) {
    account = fleet_.account();
  }
  if (!account && decisions.calls.empty()) {
    return;
  }
  is_calling_ = true;
  const cloud::Calls& calls = decisions.calls;
  loop_.in_background(
      [access = access_, account, calls] { return cloud::make_calls(access, account, calls); },
      [this, account, calls](const cloud::Answers& answers) {
        is_calling_ = false;
        cannot_save_ = answers.unsaved.has_value();
        if (account && !cannot_save_) {
          saved_ = *account;
        }
        hear(calls, answers);
      });
}

void CloudTarget::hear(const cloud::Calls& calls, const cloud::Answers& answers) {
  const TimePoint now = wall_time();
  for (std::size_t i = 0; i < calls.launch.size(); ++i) {
    fleet_.launched(calls.launch[i].name, answers.launch[i], now);
  }
  for (std::size_t i = 0; i < calls.terminate.size(); ++i) {
    fleet_.terminated(calls.terminate[i].name, answers.terminate[i], now);
  }
  for (std::size_t i = 0; i < calls.tell.size(); ++i) {
    fleet_.told(calls.tell[i], answers.tell[i], now);
  }
  for (std::size_t i = 0; i < calls.switch_over.size(); ++i) {
    fleet_.switched(calls.switch_over[i], answers.switch_over[i], now);
  }
  for (std::size_t i = 0; i < calls.restart.size(); ++i) {
    fleet_.restarted(calls.restart[i].name, answers.restart[i], now);
  }
  for (const auto& [place, instances, failure] : answers.list) {
    failure ? fleet_.not_listed(*failure, now) : fleet_.listed(place, instances, now);
  }
  if (answers.unsaved) {
    listener_.notice(answers.unsaved->text);
  }
  if (const std::optional<std::string> reason = fleet_.why_given_up(); reason && !is_needed()) {
    listener_.notice(
        fmt::format("instances of '{}' may still be billed: {}; `sweepq stop --all` tries again to "
                    "end them, and `sweepq doctor` lists them",
                    name_, *reason));
  }
  timer_.set(cannot_save_ ? 5s : 0s);
  listener_.became_quiet();
}

}  // namespace sweepq

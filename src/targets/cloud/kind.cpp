#include "targets/cloud/kind.h"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "base/json.h"
#include "base/text.h"
#include "base/units.h"
#include "spec/secrets.h"
#include "targets/cloud/account.h"
#include "targets/cloud/boot_script.h"
#include "targets/cloud/calling.h"
#include "targets/cloud/cloud_target.h"
#include "targets/ssh/kind.h"

namespace sweepq::cloud {
namespace {

/// Says of each instance whether somebody looks after it.
class Census {
 public:
  Census(const Workspace& workspace, bool has_controller)
      : workspace_tag_(tag_of(workspace)), has_controller_(has_controller) {
    for (const Account& account : read_accounts(workspace)) {
      rentals_.insert(rentals_.end(), account.rentals.begin(), account.rentals.end());
    }
  }

  Finding judge(const Instance& instance, const Provider& provider) const {
    const std::string name = instance.tag(name_tag);
    const std::string subject = fmt::format(
        "{} ({}{})", name, instance.id == name ? "" : instance.id + ", ", instance.status);
    const auto rental = std::ranges::find(rentals_, name, &Rental::name);
    if (rental != rentals_.end() && (rental->id.empty() || rental->id == instance.id)) {
      if (has_controller_) {
        return {true, subject + " is in this workspace's use"};
      }
      if (instance.state == Instance::State::halted && !rental->is_ending) {
        return {false,
                fmt::format("{} has stopped, and its disk is billed; `sweepq resume` fetches "
                            "its results and ends it, and `{}` ends it without them",
                            subject, provider.how_to_terminate(instance.id))};
      }
      // A controller has the login of the last `run`, which may have expired since.
      return {false, fmt::format("{} is this workspace's, and has no controller; `sweepq resume` "
                                 "takes it up, and `sweepq stop --all` or `{}` ends it",
                                 subject, provider.how_to_terminate(instance.id))};
    }
    const char* reason = why_stray(instance);
    if (reason == nullptr) {
      return {true, subject + " is another workspace's"};
    }
    return {false, fmt::format("{} is a stray, since {}; end it with `{}`", subject, reason,
                               provider.how_to_terminate(instance.id))};
  }

 private:
  const char* why_stray(const Instance& instance) const {
    if (instance.state == Instance::State::halted) {
      return "it has stopped and its disk is still billed (it may hold results, which `sweepq "
             "resume` in its own workspace fetches)";
    }
    if (instance.tag(workspace_tag) == workspace_tag_) {
      return "this workspace has no record of it";
    }
    const auto end = parse_integer(instance.tag(end_tag));
    const auto now = std::chrono::floor<std::chrono::seconds>(wall_time().time_since_epoch());
    return end && *end < now.count() ? "it is past its max_age" : nullptr;
  }

  std::string workspace_tag_;
  bool has_controller_;
  std::vector<Rental> rentals_;
};

std::string describe_type(const CloudRules& rules, const HostReading& type) {
  return fmt::format("{} has {}, {} of memory and {}", rules.instance_type,
                     count_of(type.cpus, "CPU"), format_size(type.memory_mib * bytes_per_mib),
                     count_of(std::ssize(type.gpus), "GPU"));
}

Blueprint draw_example(const std::string& target, const CloudRules& rules,
                       const std::string& folder, const Workspace& workspace) {
  try {
    return draw_blueprint(new_rental("sweepq-NAME", rules, wall_time()), rules, folder,
                          stand_in_keys(), workspace);
  } catch (const CloudError& error) {
    throw Error(fmt::format("'{}' cannot rent an instance: {}", target, error.what()));
  }
}

void conceal_within(Json& json, const Variables& variables) {
  if (json.is_string()) {
    json = conceal(json.get<std::string>(), variables);
  } else if (json.is_structured()) {
    for (Json& part : json) {
      conceal_within(part, variables);
    }
  }
}

std::optional<std::string> find_missing_program(const CloudRules& rules,
                                                const Variables& variables) {
  for (const std::string& program : rules.traits.programs) {
    if (!find_program({{program}, variables})) {
      return program;
    }
  }
  return std::nullopt;
}

class CloudSettings final : public SshSettings {
 public:
  CloudSettings(CloudRules rules, const Node& target)
      : SshSettings(read_remote_rules(target, {})),
        rules_(std::make_shared<const CloudRules>(std::move(rules))) {}

  const std::shared_ptr<const CloudRules>& rules() const { return rules_; }

  TargetTraits traits() const override {
    TargetTraits traits = SshSettings::traits();
    traits.host_lifetime = rules_->max_age;
    traits.rental = RentalTerms{rules_->max_hosts, rules_->idle, rules_->price, rules_->budget};
    return traits;
  }

  std::string key(const std::string& name) const override { return cloud_key(name); }

  std::unique_ptr<Target> make(EventLoop& loop, const std::string& /*key*/,
                               const StepContext& context,
                               TargetListener& listener) const override {
    return std::make_unique<CloudTarget>(loop, context.step().target, context.workspace, listener);
  }

  void require_programs(const StepContext& context) const override {
    if (const auto program = find_missing_program(*rules_, context.variables)) {
      throw Error(context.step().target_position,
                  fmt::format("the target '{}' needs {}, which is not on PATH",
                              context.step().target, *program),
                  "install it");
    }
  }

  /// Includes the instances that nobody looks after.
  std::vector<Finding> doctor(const Inspection& inspection) const override;

  /// The request for one instance, with stand-ins for its name and its boot script.
  std::string preview(const StepContext& context) const override;

 private:
  std::shared_ptr<const CloudRules> rules_;
};

std::vector<Finding> CloudSettings::doctor(const Inspection& inspection) const {
  const CloudRules& rules = *rules_;
  const Workspace& workspace = inspection.workspace;
  const Variables& variables = inspection.variables;
  if (const std::optional<std::string> program = find_missing_program(rules, variables)) {
    return {{false, *program + " is not on PATH; install it"}};
  }
  std::vector<Finding> findings;
  std::vector<Place> places{rules.place};
  const auto try_to = [&findings](const auto& look) {
    const std::optional<Failure> failure = failure_of(look);
    if (failure) {
      findings.push_back({false, failure->text});
    }
    return !failure;
  };

  try_to([&] { draw_example(inspection.name, rules, RemoteRules().folder, workspace); });
  try_to([&] {  // The target may have moved since these were rented.
    for (const Rental& rental : AccountFolder(workspace, inspection.name).read().rentals) {
      if (std::ranges::count(places, rental.place) == 0) {
        places.push_back(rental.place);
      }
    }
  });
  const Census census(workspace, inspection.has_controller);
  const auto list = [&] {
    for (const Place& place : places) {
      const auto provider = open_provider(place, variables);
      std::vector<Instance> instances = provider->list();
      std::erase_if(instances,
                    [](const Instance& one) { return one.state == Instance::State::gone; });
      findings.push_back({true, fmt::format("the cloud answers, and has {} of sweepq's",
                                            count_of(std::ssize(instances), "instance"))});
      for (const Instance& instance : instances) {
        findings.push_back(census.judge(instance, *provider));
      }
    }
  };
  if (try_to(list)) {
    const auto provider = open_provider(places.front(), variables);
    try_to(
        [&] { findings.push_back({true, describe_type(rules, provider->look_up_type(rules))}); });
    try_to([&] { provider->check(rules); });
  }
  return findings;
}

std::string CloudSettings::preview(const StepContext& context) const {
  const Step& step = context.step();
  const CloudRules& rules = *rules_;
  Blueprint blueprint = draw_example(step.target, rules, remote()->folder, context.workspace);
  blueprint.boot_script = fmt::format("(a script that starts the watchdog{} and lets in {})",
                                      rules.boot.empty() ? "" : ", runs `boot`", rules.user);
  const auto provider = open_provider(rules.place, context.variables);
  Json request = provider->launch_request(rules, blueprint);
  conceal_within(request, context.variables);
  return fmt::format(
      "'{}' rents up to {}, each with {}\n{}", step.target, count_of(rules.max_hosts, "instance"),
      conceal(provider->how_it_launches(), context.variables), to_indented_text(request));
}

}  // namespace

std::shared_ptr<const TargetSettings> parse_cloud(const Node& target,
                                                  ProviderReader read_provider) {
  return std::make_shared<CloudSettings>(read_cloud_rules(target, read_provider), target);
}

void recover_instances(EventLoop& loop, const Workspace& workspace, TargetListener& listener,
                       TargetMap& targets) {
  for (const Account& account : read_accounts(workspace)) {
    if (const std::string key = cloud_key(account.target);
        !account.rentals.empty() && !targets.contains(key)) {
      targets[key] = std::make_unique<CloudTarget>(loop, account.target, workspace, listener);
    }
  }
}

const std::shared_ptr<const CloudRules>& cloud_rules_of(const StepContext& context) {
  return dynamic_cast<const CloudSettings&>(*context.target).rules();
}

}  // namespace sweepq::cloud

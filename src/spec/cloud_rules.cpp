#include "spec/cloud_rules.h"

#include <algorithm>
#include <array>
#include <iterator>

#include <re2/re2.h>

#include "base/units.h"
#include "spec/fields.h"
#include "spec/messages.h"
#include "spec/remote_rules.h"
#include "spec/secrets.h"
#include "spec/target_type.h"

namespace sweepq {
namespace {

constexpr auto cloud_keys = std::to_array<std::string_view>(
    {"zone", "instance_type", "image", "spot", "disk", "subnet", "private_address", "tags", "user",
     "boot", "max_hosts", "idle", "max_age", "boot_timeout", "abandoned_after", "price", "budget"});
constexpr auto ec2_keys = std::to_array<std::string_view>(
    {"region", "security_groups", "key_name", "instance_profile", "max_price"});
constexpr auto gce_keys =
    std::to_array<std::string_view>({"project", "image_project", "image_family", "accelerator",
                                     "preemptible", "network", "service_account", "metadata"});

/// What a setting must look like, where it becomes part of an address or a command.
struct NameShape {
  const char* pattern;
  std::string_view what;
  std::string_view advice;
};
constexpr NameShape any_name{"[^\\pC]+", "one line of text", "fill it in, or leave it out"};
constexpr NameShape plain_name{"[A-Za-z0-9][-A-Za-z0-9_.:]*", "a plain name",
                               "write it as the cloud's console shows it"};
constexpr NameShape user_name{"[a-z_][-a-z0-9_]{0,31}", "a user's name", "write it like ubuntu"};

std::string name_of_shape(const Node& node, const NameShape& shape) {
  if (!RE2::FullMatch(text_of(node), shape.pattern) && secrets_named_in(node).empty()) {
    throw wrong_value(node, shape.what, shape.advice);
  }
  return node.text;
}

std::string optional_name(const Node& map, std::string_view key,
                          const NameShape& shape = any_name) {
  const Node* node = setting(map, key);
  return node == nullptr ? "" : name_of_shape(*node, shape);
}

std::string required_name(const Node& map, std::string_view key, std::string_view example) {
  return name_of_shape(required_setting(map, key, "add it, such as " + std::string(example)),
                       plain_name);
}

bool is_switched_on(const Node& target, std::string_view key) {
  const Node* node = setting(target, key);
  return node != nullptr && boolean_of(*node);
}

std::optional<double> read_dollars(const Node& target, std::string_view key) {
  const Node* node = setting(target, key);
  if (node == nullptr) {
    return std::nullopt;
  }
  const std::string_view text = text_of(*node);
  const std::optional<double> dollars = parse_number(text.substr(text.starts_with('$') ? 1 : 0));
  if (!dollars || *dollars <= 0) {
    throw wrong_value(*node, "a number of dollars above zero", "write it like 50 or 1.25");
  }
  return dollars;
}

/// Both clouds count in GiB and call them GB, so `100GB` has to give what their consoles call 100.
std::int64_t read_disk_gib(const Node& node) {
  constexpr std::int64_t gigabyte = 1'000'000'000;
  const std::int64_t mib = mib_of(node);
  const std::int64_t bytes = parse_size(node.text).value();
  if (bytes < gigabyte) {
    throw wrong_value(node, "at least 1GB", "write it like 100GB");
  }
  return bytes % gigabyte == 0 ? bytes / gigabyte : (mib + 1023) / 1024;
}

/// Keys that `reserved` matches are the ones by which we find and start our instances.
Labels read_labels(const Node& target, std::string_view key, const char* reserved) {
  Labels labels;
  if (const Node* map = setting(target, key)) {
    for (const Node& member : members_of(*map, "{team: vision}")) {
      if (RE2::FullMatch(member.key, reserved)) {
        throw Error(member.where, in_quotes(member.key) + " is set by sweepq itself",
                    "remove it; shell lines for a new instance go in `boot`");
      }
      labels[member.key] = text_of(member);
    }
  }
  return labels;
}

void check_gce_labels(const Node& target) {
  const Node* tags = setting(target, "tags");
  for (const Node& tag : tags == nullptr ? std::span<const Node>{} : tags->children) {
    if (!RE2::FullMatch(tag.key, R"([\p{Ll}\p{Lo}][-\p{Ll}\p{Lo}\pN_]{0,62})") ||
        !RE2::FullMatch(tag.text, R"([-\p{Ll}\p{Lo}\pN_]{0,63})")) {
      throw Error(tag.where, "GCE would not take " + in_quotes(tag.key) + " as a label",
                  "use at most 63 small letters, digits, - and _, or move it to `metadata`");
    }
  }
}

Ec2Rules read_ec2(const Node& target, CloudRules& rules) {
  check_target_keys(target, {cloud_keys, ec2_keys, host_rule_keys, remote_rule_keys});
  rules.instance_type = required_name(target, "instance_type", "g5.xlarge");
  rules.image = required_name(target, "image", "ami-0123456789abcdef0");
  rules.zone = optional_name(target, "zone", plain_name);
  Ec2Rules ec2{.region = optional_name(target, "region", plain_name),
               .key_name = optional_name(target, "key_name"),
               .instance_profile = optional_name(target, "instance_profile"),
               .max_price = read_dollars(target, "max_price")};
  if (ec2.max_price && !rules.spot) {
    throw Error(target.find("max_price")->where, "'max_price' is for spot instances",
                "add `spot: true`, or give the cost of an hour as `price`");
  }
  if (const Node* groups = setting(target, "security_groups")) {
    for (const Node& group : items_of(*groups)) {
      ec2.security_groups.push_back(name_of_shape(group, any_name));
      if (!rules.subnet.empty() && !group.text.starts_with("sg-")) {
        throw wrong_value(group, "a security group's id", "with `subnet`, EC2 takes no names");
      }
    }
  }
  if (!rules.price) {
    rules.price = ec2.max_price;
  }
  return ec2;
}

GceRules read_gce(const Node& target, CloudRules& rules) {
  check_target_keys(target, {cloud_keys, gce_keys, host_rule_keys, remote_rule_keys});
  rules.instance_type = required_name(target, "instance_type", "g2-standard-4");
  rules.image = optional_name(target, "image");
  rules.zone = required_name(target, "zone", "us-central1-a");
  GceRules gce{.project = required_name(target, "project", "my-project"),
               .image_project = optional_name(target, "image_project", plain_name),
               .image_family = optional_name(target, "image_family", plain_name),
               .preemptible = is_switched_on(target, "preemptible"),
               .network = optional_name(target, "network"),
               .service_account = optional_name(target, "service_account"),
               .metadata = read_labels(target, "metadata", "startup-script(-url)?")};
  if (rules.image.empty() == gce.image_family.empty()) {
    throw Error(target.where, "a gce target needs one of `image` and `image_family`",
                "write it like `image_project: debian-cloud` and `image_family: debian-12`");
  }
  if (rules.image.find('/') != std::string::npos && !gce.image_project.empty()) {
    throw Error(target.find("image_project")->where, "the path in `image` names its project",
                "remove 'image_project'");
  }
  if (rules.spot && gce.preemptible) {
    throw Error(target.find("preemptible")->where, "an instance is spot or preemptible, not both",
                "keep `spot`, which has no limit of 24 hours");
  }
  if (const Node* accelerator = setting(target, "accelerator")) {
    check_keys(*accelerator, {"type", "count"});
    gce.accelerator_type = required_name(*accelerator, "type", "nvidia-tesla-t4");
    const Node* count = setting(*accelerator, "count");
    gce.accelerator_count = count == nullptr ? 1 : count_of_at_least(*count, 1);
  }
  return gce;
}

void read_lifetimes(const Node& target, CloudRules& rules) {
  const auto read = [&target](std::string_view key, Duration& limit) {
    if (const Node* node = setting(target, key)) {
      limit = duration_of(*node);
      if (limit < 1s) {
        throw wrong_value(*node, "at least a second", "write it like 30m or 2d");
      }
    }
  };
  read("max_age", rules.max_age);
  read("boot_timeout", rules.boot_timeout);
  read("abandoned_after", rules.abandoned_after);
  if (const Node* idle = setting(target, "idle")) {
    rules.idle = duration_of(*idle);
  }
}

}  // namespace

std::optional<CloudRules> read_cloud_rules(const Node& target) {
  const TargetType type = type_of_target(target);
  if (type != TargetType::ec2 && type != TargetType::gce) {
    return std::nullopt;
  }
  CloudRules rules{.spot = is_switched_on(target, "spot"),
                   .subnet = optional_name(target, "subnet"),
                   .private_address = is_switched_on(target, "private_address"),
                   .tags = read_labels(target, "tags", "sweepq-.*"),
                   .price = read_dollars(target, "price"),
                   .budget = read_dollars(target, "budget")};
  if (type == TargetType::ec2) {
    rules.provider = read_ec2(target, rules);
  } else {
    rules.provider = read_gce(target, rules);
    check_gce_labels(target);
  }
  if (rules.budget && !rules.price) {
    throw Error(target.find("budget")->where, "'budget' needs to know what an instance costs",
                "add `price`, in dollars an hour");
  }
  if (const Node* disk = setting(target, "disk")) {
    rules.disk_gib = read_disk_gib(*disk);
  }
  if (const Node* user = setting(target, "user")) {
    rules.user = name_of_shape(*user, user_name);
  }
  if (const Node* boot = setting(target, "boot")) {
    std::ranges::transform(items_of(*boot), std::back_inserter(rules.boot), text_of);
  }
  if (const Node* max_hosts = setting(target, "max_hosts")) {
    rules.max_hosts = count_of_at_least(*max_hosts, 1);
  }
  read_lifetimes(target, rules);
  return rules;
}

}  // namespace sweepq

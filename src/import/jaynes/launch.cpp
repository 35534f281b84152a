#include <algorithm>
#include <array>
#include <cctype>
#include <utility>

#include "base/text.h"
#include "import/jaynes/parts.h"
#include "import/shell_words.h"
#include "import/translation.h"
#include "spec/host_rules.h"
#include "spec/messages.h"
#include "spec/secrets.h"

namespace sweepq::jaynes {
namespace {

/// jaynes skips what it does not know in a launch, so a file can hold these of ours and serve both.
constexpr auto our_launch_keys = std::to_array<std::string_view>(
    {"max_hosts", "idle", "max_age", "price", "budget", "boot_timeout", "abandoned_after", "subnet",
     "network", "private_address", "max_queued", "pack"});
constexpr auto our_ssh_keys = std::to_array<std::string_view>(
    {"ssh_options", "folder", "forward_env", "lost_after", "sync_every"});

void copy_our_keys(Section& launch, std::span<const std::string_view> keys, Node& target) {
  for (const std::string_view key : keys) {
    const Node* node = launch.take(key);
    if (node != nullptr && (key == "ssh_options" || key == "forward_env")) {
      for (const Node& item : items_of(*node)) {
        append(target, node->key, item);
      }
    } else if (node != nullptr) {
      target.set(node->key, *node);
    }
  }
}

void add_login_options(Section& launch, Draft& draft) {
  const auto add = [&draft](std::string word, const SourcePosition& where) {
    append(draft.target, "ssh_options", text_node(std::move(word), where));
  };
  if (const auto port = launch.text("port")) {
    add("-p", port->where);
    add(port->text, port->where);
  }
  if (const auto pem = launch.text("pem")) {
    const bool is_left_to_ssh = pem->text.starts_with('~') || !secrets_named_in(*pem).empty();
    add("-i", pem->where);
    add(is_left_to_ssh ? pem->text : draft.local_path(*pem).native(), pem->where);
  }
  if (const auto options = launch.text("options")) {
    for (const std::string& word : split_words(options->text, options->where)) {
      add(unquote(word), options->where);
    }
  }
}

void add_ssh(Section& launch, Draft& draft) {
  const Node address = launch.required_text("ip", "name the host");
  const std::optional<Node> user = launch.text("username");
  append(draft.target, "hosts",
         text_node((user ? user->text : "ubuntu") + '@' + address.text, address.where));
  launch.lack("password", "it logs in with keys, so run `ssh-copy-id` once and remove this line");
  launch.lack("profile", "log in as that user");
  launch.lack("sudo", "remove it, and put sudo before the commands that need it");
  launch.drop_as_needless({"block", "console_mode", "cleanup"});
}

std::string camel_case(std::string_view snake_case) {
  std::string name;
  for (const std::string_view word : split(snake_case, '_')) {
    if (!word.empty()) {
      name += static_cast<char>(std::toupper(static_cast<unsigned char>(word.front())));
      name += word.substr(1);
    }
  }
  return name;
}

/// Each as Python would print it.
Node tags_of(Section& launch) {
  Node tags = Node::map(launch.map().where);
  if (const Node* written = launch.take("tags")) {
    for (const Node& tag : members_of(*written, "{team: vision}")) {
      tags.set(tag.key, text_node(printed(tag), tag.where));
    }
  }
  return tags;
}

void add_root_volume(const Node& mappings, Draft& draft) {
  const std::span<const Node> devices = items_of(mappings);
  const Node* volume = devices.size() == 1 ? devices.front().find("Ebs") : nullptr;
  const Node* size = volume == nullptr ? nullptr : given(*volume, "VolumeSize");
  if (size == nullptr || volume->children.size() > 1) {
    draft.refuse(mappings.where, "of 'block_device_mappings', sweepq takes only the root's size",
                 "keep one device, with `Ebs: {VolumeSize: 80}`");
  } else {
    draft.target.set("disk", text_node(text_of(*size) + "GB", size->where));
  }
}

void add_ec2(Section& launch, Draft& draft) {
  Node& target = draft.target;
  launch.copy("region", target, "region");
  launch.copy("availability_zone", target, "zone");
  target.set("instance_type", launch.required_text("instance_type", "add it, such as g5.xlarge"));
  target.set("image", launch.required_text("image_id", "name an AMI"));
  if (auto price = launch.text("spot_price")) {
    target.set("spot", Node::scalar("true", price->where));
    target.set("max_price", std::move(*price));
  }
  launch.copy("key_name", target, "key_name");
  if (auto group = launch.text("security_group")) {
    append(target, "security_groups", std::move(*group));
  }
  launch.copy("iam_instance_profile_arn", target, "instance_profile");
  if (const Node* mappings = launch.take("block_device_mappings")) {
    add_root_volume(*mappings, draft);
  }
  Node tags = tags_of(launch);
  for (Node& tag : tags.children) {
    tag.key = camel_case(tag.key);
  }
  launch.copy("name", tags, "Name");
  launch.copy("instance_name", tags, "Name");
  if (!tags.children.empty()) {
    target.set("tags", std::move(tags));
  }
}

void add_gce(Section& launch, Draft& draft) {
  Node& target = draft.target;
  const auto text_or = [&launch](std::string_view key, const char* fallback) {
    return launch.text(key).value_or(text_node(fallback, launch.map().where));
  };
  target.set("project", launch.required_text("project_id", "name the project"));
  target.set("zone", launch.required_text("zone", "add it, such as us-central1-a"));
  target.set("instance_type",
             launch.required_text("instance_type", "add it, such as n1-standard-8"));
  if (auto image = launch.text("image_id")) {
    target.set("image", std::move(*image));
    launch.drop_as_needless({"image_project", "image_family"});
  } else {
    target.set("image_project", text_or("image_project", "deeplearning-platform-release"));
    target.set("image_family", text_or("image_family", "pytorch-latest-gpu"));
  }
  if (auto type = launch.text("accelerator_type")) {
    const Node count = text_or("accelerator_count", "1");
    map_at(target, "resources", count.where).set("gpus", count);
    Node& accelerator = target.set("accelerator", map_node("type", std::move(*type)));
    accelerator.set("count", count);
  }
  if (launch.is_on("preemptible")) {
    target.set("preemptible", Node::scalar("true", launch.take("preemptible")->where));
  }
  target.set("disk", text_or("boot_size", "60")).text += "GB";
  target.set("service_account", text_or("service_account", "default"));
  if (Node metadata = tags_of(launch); !metadata.children.empty()) {
    target.set("metadata", std::move(metadata));
  }
  launch.drop_as_needless({"name"});
}

void add_termination(Section& launch, const std::string& type, Draft& draft) {
  const bool terminates = launch.is_on("terminate_after");
  if (terminates && type == "ssh") {
    throw Error(launch.take("terminate_after")->where,
                "'terminate_after' is for ec2 and gce, whose machines are rented", "remove it");
  }
  if (terminates) {
    draft.target.set("idle", launch.text("delay").value_or(text_node("0", launch.map().where)));
  } else if (type != "ssh" && given(launch.map(), "idle") == nullptr) {
    draft.remarks.notes.push_back(
        warning(launch.map().where,
                "even without 'terminate_after', an instance is ended once it has stood idle",
                "set how long with `idle`, such as 1h"));
  }
}

void add_scripts(Section& launch, const std::string& type, Draft& draft) {
  // On an instance jaynes runs these once, as root.
  const bool is_rented = type != "ssh";
  std::vector<Node> boot;
  std::vector<Node>& once = is_rented ? boot : draft.host_scripts;
  const Use use = is_rented ? Use::setting : draft.host_use();
  launch.add_script("root_config", draft.host_use(), draft.host_scripts);
  if (is_rented) {
    launch.add_script("root_config", use, boot);
  }
  if (const auto variables = launch.text("envs", draft.host_use())) {
    for (const std::string& word : split_words(variables->text, variables->where)) {
      draft.host_scripts.push_back(text_node("export " + word, variables->where));
    }
  }
  if (draft.needs_launch_dir) {
    const auto add_launch_dir = [&launch](Use its_use, std::vector<Node>& scripts) {
      const Node folder = launch.text("launch_dir", its_use)
                              .value_or(text_node("~/jaynes-launch", launch.map().where));
      scripts.push_back(text_node(
          "JAYNES_LAUNCH_DIR=" + folder.text + "\nmkdir -p \"$JAYNES_LAUNCH_DIR\"", folder.where));
    };
    add_launch_dir(draft.host_use(), draft.host_scripts);
    if (is_rented) {
      add_launch_dir(use, boot);
    }
  } else {
    launch.drop_as_needless({"launch_dir"});
  }
  launch.add_script("pre_launch", use, once);
  launch.add_script("setup", use, once);
  if (!boot.empty()) {
    append(draft.target, "boot", going_on_after_failures(boot));
  }
}

}  // namespace

Node type_of_launch(const Node& launch) {
  Node type = required(launch, "type", "write ssh, ec2 or gce");
  type.text = to_lower(text_of(type));
  if (type.text == "kube" || type.text == "manager") {
    throw Error(type.where, "sweepq has no launcher like " + in_quotes(type.text),
                "use a mode that launches by ssh, ec2 or gce");
  }
  place_of(type, std::to_array<std::string_view>({"ssh", "ec2", "gce"}), "launcher");
  return type;
}

void add_launch(const Node& launch_map, Draft& draft) {
  Section launch(launch_map, draft);
  launch.take("type");
  const std::string type = draft.target.find("type")->text;
  if (type == "ssh") {
    add_ssh(launch, draft);
  } else {
    (type == "ec2" ? add_ec2 : add_gce)(launch, draft);
    launch.copy("username", draft.target, "user");
  }
  add_login_options(launch, draft);
  add_termination(launch, type, draft);
  add_scripts(launch, type, draft);
  copy_our_keys(launch, our_launch_keys, draft.target);
  copy_our_keys(launch, host_rule_keys, draft.target);
  copy_our_keys(launch, our_ssh_keys, draft.target);
  launch.lack("dry", "remove it, and look first with `sweepq plan`");
  launch.lack("post_script", "put it at the end of the command");
  launch.drop_as_needless({"pipe_out", "verbose"});
  launch.warn_of_rest();
}

}  // namespace sweepq::jaynes

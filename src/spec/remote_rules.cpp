#include "spec/remote_rules.h"

#include <algorithm>

#include "base/utf8.h"
#include "spec/fields.h"
#include "spec/messages.h"
#include "spec/target_type.h"

namespace sweepq {
namespace {

bool is_one_line(const std::string& text) {
  return !text.empty() && printable(text) == text;
}

std::string read_line(const Node& node) {
  if (!is_one_line(text_of(node))) {
    throw wrong_value(node, "one line of text", "fill it in, or leave it out");
  }
  return node.text;
}

std::string read_destination(const Node& node) {
  const std::string& text = text_of(node);
  if (!is_one_line(text) || text.starts_with('-') || text.find(' ') != std::string::npos) {
    throw wrong_value(node, "a host as ssh takes it",
                      "write it like box1 or me@box2; options go in `ssh_options`");
  }
  return text;
}

std::vector<std::string> read_hosts(const Node& list) {
  std::vector<std::string> hosts;
  for (const Node& item : items_of(list)) {
    if (std::ranges::count(hosts, text_of(item)) > 0) {
      throw Error(item.where, "the host " + in_quotes(item.text) + " is listed twice",
                  "remove one");
    }
    hosts.push_back(read_destination(item));
  }
  if (hosts.empty()) {
    throw Error(list.where, "'hosts' is empty", "list them, as in [box1, me@box2]");
  }
  return hosts;
}

std::string read_folder(const Node& node) {
  const std::string folder = read_line(node);
  if (folder == "~") {
    return ".";
  }
  return folder.starts_with("~/") ? "./" + folder.substr(2) : folder;
}

std::vector<std::string> read_lines(const Node& target, std::string_view key) {
  std::vector<std::string> lines;
  if (const Node* list = setting(target, key)) {
    std::ranges::transform(items_of(*list), std::back_inserter(lines), read_line);
  }
  return lines;
}

void refuse_remote_keys(const Node& target) {
  for (const std::string_view key : remote_rule_keys) {
    if (const Node* node = setting(target, key)) {
      throw Error(node->where, in_quotes(key) + " is for a cluster that is reached over SSH",
                  "name its login node in `via`, or remove it");
    }
  }
}

}  // namespace

std::optional<RemoteRules> read_remote_rules(const Node& target) {
  const TargetType type = type_of_target(target);
  const Node* via = setting(target, "via");
  if (type == TargetType::local || (type == TargetType::slurm && via == nullptr)) {
    refuse_remote_keys(target);
    return std::nullopt;
  }
  RemoteRules rules{.limits = read_host_rules(target),
                    .ssh_options = read_lines(target, "ssh_options"),
                    .forward_env = read_lines(target, "forward_env")};
  if (type == TargetType::slurm) {
    rules.hosts = {read_destination(*via)};
  } else if (type == TargetType::ssh) {
    constexpr std::array<std::string_view, 1> own_keys{"hosts"};
    check_target_keys(target, {own_keys, host_rule_keys, remote_rule_keys});
    rules.hosts = read_hosts(required_setting(target, "hosts", "list them, as in [box1, me@box2]"));
  }
  if (const Node* folder = setting(target, "folder")) {
    rules.folder = read_folder(*folder);
  }
  if (const Node* lost_after = setting(target, "lost_after")) {
    if (type == TargetType::slurm) {
      throw Error(lost_after->where, "a cluster's jobs are waited for, however long it is away",
                  "remove 'lost_after'");
    }
    rules.lost_after = positive_duration_of(*lost_after);
  }
  if (const Node* sync_every = setting(target, "sync_every")) {
    rules.sync_every = positive_duration_of(*sync_every);
  }
  return rules;
}

}  // namespace sweepq

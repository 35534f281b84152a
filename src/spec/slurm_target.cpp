#include "spec/slurm_target.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/utf8.h"
#include "spec/fields.h"
#include "spec/messages.h"
#include "spec/remote_rules.h"
#include "spec/target_type.h"

namespace sweepq {
namespace {

/// An option of sbatch that would make us lose track of a job.
struct ReservedOption {
  std::string_view name;
  char letter;
  std::string_view reason;
};

constexpr std::array<ReservedOption, 10> reserved_options{{
    {"--array", 'a', "sweepq forms the job arrays itself"},
    {"--wrap", 0, "sweepq writes the script itself"},
    {"--parsable", 0, "sweepq has to read sbatch's answer"},
    {"--quiet", 'Q', "sweepq has to read sbatch's answer"},
    {"--wait", 'W', "sbatch has to return at once"},
    {"--test-only", 0, "no job would be queued"},
    {"--output", 'o', "sweepq keeps the log where it can follow it"},
    {"--error", 'e', "sweepq keeps the log where it can follow it"},
    {"--open-mode", 0, "sweepq keeps the log where it can follow it"},
    {"--signal", 0, "the experiment's `signal` and `grace` set it"},
}};

/// sbatch takes the start of a long name for the whole, and several letters after one dash.
bool spells(std::string_view word, const ReservedOption& option) {
  if (word.starts_with("--")) {
    return option.name.starts_with(word.substr(0, word.find('=')));
  }
  constexpr std::string_view letters_without_values = "HOsv";
  const std::size_t letter = word.find_first_not_of(letters_without_values, 1);
  return letter != std::string_view::npos && word[letter] == option.letter;
}

std::string word_of(const Node& node) {
  const std::string& text = text_of(node);
  if (text.empty() || printable(text) != text) {
    throw wrong_value(node, "one line of text", "fill it in, or leave it out");
  }
  return text;
}

std::string read_option(const Node& node) {
  std::string word = word_of(node);
  const std::string name = word.substr(0, word.find('='));
  if (!name.starts_with('-') || name.find_first_not_of('-') == std::string::npos ||
      name.find(' ') != std::string::npos) {
    throw wrong_value(node, "one option of sbatch with its value", "write it like --qos=long");
  }
  for (const ReservedOption& option : reserved_options) {
    if (spells(word, option)) {
      throw Error(node.where,
                  std::string(option.name) + " cannot be set, since " + std::string(option.reason),
                  "remove " + in_quotes(word));
    }
  }
  return word;
}

std::optional<PackRules> read_pack(const Node& node) {
  PackRules pack;
  if (!node.is_map()) {
    return boolean_of(node) ? std::optional(pack) : std::nullopt;
  }
  check_keys(node, {"allocations", "slots", "time", "idle"});
  if (const Node* allocations = setting(node, "allocations")) {
    pack.allocations = count_of_at_least(*allocations, 1);
  }
  if (const Node* slots = setting(node, "slots")) {
    pack.slots = count_of_at_least(*slots, 1);
  }
  if (const Node* time = setting(node, "time")) {
    pack.time = positive_duration_of(*time);
  }
  if (const Node* idle = setting(node, "idle")) {
    pack.idle = duration_of(*idle);
  }
  return pack;
}

}  // namespace

bool is_slurm_target(const Node& target) {
  const Node* type = setting(target, "type");
  return type != nullptr && type->text == "slurm";
}

SlurmRules read_slurm_rules(const Node& target) {
  constexpr auto own_keys = std::to_array<std::string_view>(
      {"partition", "account", "max_queued", "options", "pack", "via"});
  check_target_keys(target, {own_keys, remote_rule_keys});
  SlurmRules rules;
  if (const Node* partition = setting(target, "partition")) {
    rules.partition = word_of(*partition);
  }
  if (const Node* account = setting(target, "account")) {
    rules.account = word_of(*account);
  }
  if (const Node* max_queued = setting(target, "max_queued")) {
    rules.max_queued = count_of_at_least(*max_queued, 1);
  }
  if (const Node* options = setting(target, "options")) {
    std::ranges::transform(items_of(*options), std::back_inserter(rules.options), read_option);
  }
  if (const Node* pack = setting(target, "pack")) {
    rules.pack = read_pack(*pack);
  }
  return rules;
}

void require_offered(const Resources& resources, const Step& step) {
  const SourcePosition& where = step.resources_position;
  const bool has_job_of_its_own = step.slurm && !step.slurm->pack;
  if (resources.nodes > 1 && (step.slurm ? !has_job_of_its_own : !step.remote)) {
    throw Error(where, "trials on several nodes need a Slurm target without `pack`, or SSH hosts",
                "choose one with --target, or set `nodes` to 1");
  }
  if (has_job_of_its_own && (resources.gpu_memory_mib > 0 || resources.measures_gpu_memory)) {
    throw Error(where, "Slurm hands out whole GPUs, so it cannot honour `gpu_memory`",
                "ask for `gpus` and `gpu_types`, or give the target `pack: true` to share GPUs");
  }
  if (has_job_of_its_own && resources.gpus != std::floor(resources.gpus)) {
    throw Error(where, "Slurm hands out whole GPUs, not fractions",
                "ask for `gpus: 1`, or give the target `pack: true` to share GPUs");
  }
}

bool is_offered(const Resources& resources, const Step& step) {
  try {
    require_offered(resources, step);
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace sweepq

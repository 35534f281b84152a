#include "spec/pipeline.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "spec/fields.h"
#include "spec/flags.h"
#include "spec/links.h"
#include "spec/messages.h"
#include "spec/set_flag.h"

namespace sweepq {
namespace {

bool belongs_to_whole(std::string_view key) {
  return is_among(key, {"name", "priority", "notify", "steps"});
}

void check_step(const Node& step) {
  if (!is_name(step.key) || step.key.find_first_of("./+@") != std::string::npos) {
    throw Error(step.where, in_quotes(step.key) + " cannot be a step's name",
                "start with a letter, and go on with letters, digits, _ and -");
  }
  for (const Node& member : members_of(step, "{command: ...}")) {
    if (belongs_to_whole(member.key)) {
      throw Error(member.where, in_quotes(member.key) + " belongs to the whole pipeline",
                  "move it to the top level");
    }
  }
}

/// Whether the step has said something else in the key's place.
bool has_rival(const Node& step, std::string_view key) {
  const auto rivals = [&](std::string_view one, std::string_view other) {
    return is_among(key, {one, other}) && step.find(key == one ? other : one) != nullptr;
  };
  for (const char* built : {"pip_packages", "conda_packages", "python_version"}) {
    if (rivals("venv", built) || rivals("conda", built)) {
      return true;
    }
  }
  return rivals("maximize", "minimize") || rivals("command", "template") || rivals("venv", "conda");
}

/// `as_written` is the step before it inherited anything.
void inherit(Node& step, const Node& as_written, const Node& fallback) {
  Node* own = step.find(fallback.key);
  if (own == nullptr && !has_rival(as_written, fallback.key)) {
    step.set(fallback.key, fallback);
  } else if (own != nullptr && own->is_map() && fallback.is_map() &&
             is_among(fallback.key, {"params", "env", "resources"})) {
    Node merged = fallback;
    for (const Node& member : own->children) {
      merged.set(member.key, member);
    }
    own->children = std::move(merged.children);
  }
}

bool mentions_key(const Node& node, std::string_view key) {
  return std::ranges::any_of(node.children, [&](const Node& child) {
    return child.key == key || mentions_key(child, key);
  });
}

/// `-p train.lr=1` is for that step, and `-p lr=1` for all that have an `lr`.
void route_param(const std::string& flag, const Node& steps, std::vector<SpecFlags>& routed) {
  const Node parameter = parse_param_flag(flag);
  bool is_taken = false;
  for (std::size_t place = 0; place < routed.size(); ++place) {
    const Node& step = steps.children[place];
    const Node* params = setting(step, "params");
    if (parameter.key.starts_with(step.key + ".")) {
      routed[place].params.push_back(flag.substr(flag.find('.') + 1));
      is_taken = true;
    } else if (params != nullptr && mentions_key(*params, parameter.key)) {
      routed[place].params.push_back(flag);
      is_taken = true;
    }
  }
  if (!is_taken) {
    throw Error(parameter.where, "no step has this parameter",
                "say which step is to get it, as in -p " + steps.children.front().key + "." +
                    parameter.key + "=...");
  }
}

void route_settings(const SpecFlags& flags, const Node& steps, std::vector<SpecFlags>& routed) {
  const auto route = [&](auto flag, const std::string& spelling, Keys keys) {
    bool is_taken = false;
    for (std::size_t place = 0; place < routed.size(); ++place) {
      const auto has_key = [&](std::string_view key) {
        return setting(steps.children[place], key) != nullptr;
      };
      if (std::ranges::any_of(keys, has_key)) {
        routed[place].*flag = flags.*flag;
        is_taken = true;
      }
    }
    if (flags.*flag != SpecFlags{}.*flag && !is_taken) {
      throw Error({spelling}, "no step has " + in_quotes(*keys.begin()) + " for this to override",
                  "write it under the step that it is meant for");
    }
  };
  if (!flags.objectives.empty()) {
    const std::string& key = flags.objectives.front().first;
    route(&SpecFlags::objectives, "--" + key, {key, "maximize", "minimize"});
  }
  route(&SpecFlags::prune, "--prune", {"maximize", "minimize"});
  route(&SpecFlags::search, "--search", {"search"});
  route(&SpecFlags::trials, "--trials", {"search"});
  route(&SpecFlags::budget, "--budget", {"search"});
  route(&SpecFlags::seeds, "--seeds", {"seeds"});
  route(&SpecFlags::rows, "--rows", {"rows"});
}

/// `--set steps.train.retries=2` is for that step, and `--set retries=2` for all.
void route_set_flag(std::string_view flag, const Node& steps, std::vector<SpecFlags>& routed,
                    SpecFlags& of_whole) {
  constexpr std::string_view prefix = "steps.";
  if (!flag.starts_with(prefix)) {
    const bool is_for_whole = belongs_to_whole(top_key_of_setting(flag));
    for (SpecFlags& flags : is_for_whole ? std::span(&of_whole, 1) : std::span(routed)) {
      flags.settings.emplace_back(flag);
    }
    return;
  }
  flag.remove_prefix(prefix.size());
  std::vector<std::string_view> names;
  for (const Node& step : steps.children) {
    names.push_back(step.key);
  }
  const Node name = Node::scalar(std::string(top_key_of_setting(flag)), {"--set"});
  const std::size_t place = place_of(name, names, "step");
  flag.remove_prefix(name.text.size());
  if (!flag.starts_with('.') || is_target_setting(flag.substr(1))) {
    throw Error(name.where, "this names no key of the step " + in_quotes(name.text),
                "write steps." + name.text + ".KEY=VALUE, or for a target, targets.NAME.KEY=VALUE");
  }
  routed[place].settings.emplace_back(flag.substr(1));
}

/// The step that a step's `for_each` names, or empty.
std::string parent_of(const Node& step) {
  const Node* parent = setting(step, "for_each");
  if (parent != nullptr && parent->is_map()) {
    parent = setting(*parent, "step");
  }
  return parent == nullptr ? "" : parent->text;
}

void check_reference(const Reference& reference, const Step& source) {
  const std::string placeholder = "{" + reference.name + "}";
  if (reference.is_to_best && !source.objective) {
    throw Error(reference.where, placeholder + " needs to know which trial is best",
                "give the step " + in_quotes(source.name) + " a metric to maximize or minimize");
  }
  std::vector<std::string> names = source.space.names;
  if (source.seeds) {
    names.emplace_back("seed");
  }
  const bool is_borrowed = source.links && source.links->is_borrowed(reference.param);
  if (!reference.param.empty() && !is_borrowed && std::ranges::count(names, reference.param) == 0) {
    names.emplace_back("dir");
    throw Error(reference.where,
                "the step " + in_quotes(source.name) + " has nothing for " + placeholder,
                suggest(reference.param, names));
  }
}

class Ordering {
 public:
  explicit Ordering(std::span<const Step* const> steps) : steps_(steps) {}

  std::vector<std::size_t> run() {
    for (const Step* step : steps_) {
      visit({step->name});
    }
    return order_;
  }

 private:
  std::size_t place_of(const std::string& name) const {
    return static_cast<std::size_t>(std::ranges::find(steps_, name, &Step::name) - steps_.begin());
  }

  void visit(const Need& need) {
    const std::size_t place = place_of(need.step);
    if (std::ranges::count(order_, place) > 0) {
      return;
    }
    if (const auto start = std::ranges::find(path_, need.step); start != path_.end()) {
      throw Error(need.where,
                  "the steps form a cycle: " + join({start, path_.end()}, " needs ") + " needs " +
                      need.step,
                  "remove one of these needs");
    }
    if (const std::shared_ptr<const Links>& links = steps_[place]->links) {
      path_.push_back(need.step);
      if (!links->lineage.empty()) {
        visit(links->lineage.front());
      }
      std::ranges::for_each(links->needs, [this](const Need& next) { visit(next); });
      path_.pop_back();
      for (const Reference& reference : links->references) {
        check_reference(reference, *steps_[place_of(reference.step)]);
      }
    }
    order_.push_back(place);
  }

  std::span<const Step* const> steps_;
  std::vector<std::string> path_;
  std::vector<std::size_t> order_;
};

}  // namespace

bool is_pipeline(const Node& document) {
  return document.is_map() && document.find("steps") != nullptr;
}

void spread_defaults(Node& pipeline) {
  constexpr std::size_t most_steps = 1000;
  Node& steps = *pipeline.find("steps");
  if (!steps.is_map() || steps.children.empty() || steps.children.size() > most_steps) {
    throw wrong_value(steps, "a map of 1 to 1000 steps by name",
                      "write `train: {command: ...}` under it; a parameter goes under `params`");
  }
  std::ranges::for_each(steps.children, check_step);
  const Node as_written = steps;
  for (const Node& fallback : pipeline.children) {
    if (is_among(fallback.key, {"needs", "for_each"})) {
      throw Error(fallback.where, in_quotes(fallback.key) + " cannot be a default for all steps",
                  "move it under the step that it is meant for");
    }
    if (!belongs_to_whole(fallback.key)) {
      for (Node& step : steps.children) {
        inherit(step, *as_written.find(step.key), fallback);
      }
    }
  }
  std::erase_if(pipeline.children, [](const Node& node) { return !belongs_to_whole(node.key); });
}

void apply_flags_to_steps(Node& pipeline, const SpecFlags& flags) {
  if (!flags.command.empty()) {
    throw Error({"the command"}, "each step of a pipeline has its own", "remove what follows --");
  }
  if (!flags.only.empty()) {
    throw Error({"--only"}, "it cannot pick among a pipeline's trials",
                "narrow a step with -p STEP.name=value");
  }
  spread_defaults(pipeline);
  Node& steps = *pipeline.find("steps");
  std::vector<SpecFlags> routed(steps.children.size(), {.metrics = flags.metrics,
                                                        .gpus = flags.gpus,
                                                        .cpus = flags.cpus,
                                                        .memory = flags.memory,
                                                        .time = flags.time,
                                                        .jobs = flags.jobs,
                                                        .target = flags.target,
                                                        .retries = flags.retries,
                                                        .timeout = flags.timeout,
                                                        .max_failures = flags.max_failures});
  for (const std::string& flag : flags.params) {
    route_param(flag, steps, routed);
  }
  route_settings(flags, steps, routed);
  SpecFlags of_whole{.name = flags.name, .priority = flags.priority};
  for (const std::string& flag : flags.settings) {
    route_set_flag(flag, steps, routed, of_whole);
  }
  for (std::size_t place = 0; place < routed.size(); ++place) {
    apply_flags_to_step(steps.children[place], routed[place]);
  }
  apply_flags_to_step(pipeline, of_whole);
}

std::vector<Definition> split_into_steps(Definition definition) {
  std::vector<Definition> parts;
  if (!is_pipeline(definition.document)) {
    parts.push_back(std::move(definition));
    return parts;
  }
  Node whole = std::exchange(definition.document, {});
  spread_defaults(whole);
  const Node steps = *whole.find("steps");
  whole.erase("steps");
  for (const Node& step : steps.children) {
    definition.pipeline[step.key] = parent_of(step);
  }
  for (const Node& step : steps.children) {
    Definition& part = parts.emplace_back(definition);
    part.step = step.key;
    part.document = step;
    std::ranges::copy(whole.children, std::back_inserter(part.document.children));
  }
  return parts;
}

std::vector<std::size_t> order_steps(std::span<const Step* const> steps) {
  return Ordering(steps).run();
}

}  // namespace sweepq

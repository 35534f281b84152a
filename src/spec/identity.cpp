#include "spec/identity.h"

#include <algorithm>
#include <array>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "base/hash.h"
#include "base/text.h"
#include "spec/fields.h"

namespace sweepq {
namespace {

constexpr std::string_view scheme = "sweepq trial 1";

std::string from_project(const Path& folder, const std::string& path) {
  const bool is_anchored = path.starts_with('~') || path.starts_with("{trial_dir}");
  const std::string normal =
      (is_anchored ? Path(path) / "" : folder / path / "").lexically_normal();
  return normal.empty() || normal == "./" ? "." : normal;
}

/// Hashes named lists. An empty list leaves no trace.
class Facts {
 public:
  void add(std::string_view name, const std::vector<std::string>& values) {
    for (const std::string& value : values) {
      hasher_.add(name).add(value);
      parts_[std::string(name)].add(value);
    }
  }

  void add_in_any_order(std::string_view name, std::vector<std::string> values) {
    std::ranges::sort(values);
    add(name, values);
  }

  std::uint64_t digest() const { return hasher_.digest(); }

  /// By the spec's keys.
  Params parts() const {
    std::map<std::string, Hasher> by_key;
    for (const auto& [name, part] : parts_) {
      const bool is_command = name == "heading" || name == "script" || name == "word";
      by_key[is_command ? "command" : name].add(to_hex(part.digest()));
    }
    Params parts;
    for (const auto& [key, part] : by_key) {
      parts.push_back({key, {.text = to_hex(part.digest())}});
    }
    return parts;
  }

 private:
  Hasher hasher_;
  std::map<std::string, Hasher> parts_;
};

std::vector<std::string> sources_of(const std::vector<Template>& templates) {
  std::vector<std::string> sources;
  std::ranges::transform(templates, std::back_inserter(sources), &Template::source);
  return sources;
}

void add_environment(Facts& facts, const Environment& environment, const Path& folder) {
  std::vector<std::string> variables;
  variables.reserve(environment.variables.size());
  for (const auto& [name, value] : environment.variables) {
    variables.push_back(name + "=" + value.source);
  }
  facts.add_in_any_order("env", std::move(variables));
  for (const ShellTemplate& lines : environment.setup) {
    facts.add("setup", {std::string(trim(lines.text().source))});
  }
  if (environment.venv) {
    facts.add("venv", {from_project(folder, environment.venv->source)});
  }
  if (environment.conda) {
    const std::string& conda = environment.conda->source;
    facts.add("conda",
              {conda.find('/') == std::string::npos ? conda : from_project(folder, conda)});
  }
  if (const auto& packages = environment.packages) {
    facts.add_in_any_order("pip_packages", sources_of(packages->pip));
    facts.add_in_any_order("conda_packages", sources_of(packages->conda));
    if (packages->python_version) {
      facts.add("python_version", {packages->python_version->source});
    }
  }
  facts.add_in_any_order("stand_ins", environment.stand_ins);
}

void add_container(Facts& facts, const Node& document, const Path& folder) {
  ContainerSpec container = read_own_container(document);
  if (container.image) {
    const std::string& image = container.image->source;
    facts.add("container", {is_image_path(image) ? from_project(folder, image) : image});
  }
  std::ranges::move(read_mounts(document), std::back_inserter(container.mounts));
  std::vector<std::string> sources;
  for (const MountSpec& mount : container.mounts) {
    if (mount.kind == MountSpec::Kind::archive) {
      sources.push_back(mount.source.source);
    } else if (mount.kind != MountSpec::Kind::output) {
      sources.push_back(from_project(folder, mount.source.source));
    }
  }
  facts.add_in_any_order("mounts", std::move(sources));
}

std::uint64_t hash_value(const Value& value, std::uint64_t seed) {
  std::uint64_t hash = hash_bytes(value.text, seed + static_cast<std::uint64_t>(value.kind));
  for (const Value& item : value.items) {
    hash = hash_value(item, hash);
  }
  return value.kind == Value::Kind::list ? hash_bytes("]", hash) : hash;
}

TrialId latest_run_of(const Step& step, TrialId original) {
  const auto rerun = step.reruns.find(original);
  return rerun == step.reruns.end() ? original : rerun->second;
}

}  // namespace

void identify(Step& step, const Node& document, const Path& folder) {
  const Recipe& recipe = step.recipe;
  Facts facts;
  facts.add("scheme", {std::string(scheme)});
  if (recipe.script) {
    for (const Template& line : recipe.script->heading.lines()) {
      facts.add("heading", {line.source});
    }
  }
  if (recipe.command.script) {
    facts.add("script", {std::string(trim(recipe.command.script->text().source))});
  }
  for (const Template& word : recipe.command.words) {
    facts.add("word", {word.source});
  }
  facts.add("workdir", {from_project(folder, recipe.workdir ? recipe.workdir->source : "")});
  // The recipe's own has the target's defaults in it.
  add_environment(facts, read_environment(document), folder);
  add_container(facts, document, folder);

  std::vector<std::string> sources;
  sources.reserve(recipe.stage.size());
  for (const StageTemplate& input : recipe.stage) {
    sources.push_back(from_project(folder, input.from.source));
  }
  facts.add_in_any_order("stage", std::move(sources));

  const Node* omit_args = setting(document, "omit_args");
  if (omit_args != nullptr && recipe.command.names("args")) {
    std::vector<std::string> names;
    std::ranges::transform(items_of(*omit_args), std::back_inserter(names), &Node::text);
    facts.add_in_any_order("omit_args", std::move(names));
  }
  if (const Node* config = setting(document, "config")) {
    facts.add("config", {from_project(folder, config->text)});
  }
  if (const Node* version = setting(document, "version")) {
    facts.add("version", {text_of(*version)});
  }
  step.identity = facts.digest();
  step.identity_parts = facts.parts();
}

std::uint64_t hash_params(const Params& params) {
  std::uint64_t sum = 0;
  for (const Param& param : params) {
    sum += hash_value(param.value, hash_bytes(param.name));
  }
  return sum;
}

TrialId trial_id(const Step& step, const Params& params) {
  // A trial whose command line was once wrong must not be taken for one that has the right line.
  std::uint64_t values = hash_params(params) + step.recipe.arguments.hash_of_changes(params);
  std::array<char, sizeof values> bytes{};
  for (char& byte : bytes) {
    byte = static_cast<char>(values & 0xFFU);
    values >>= 8U;
  }
  return latest_run_of(step, TrialId{hash_bytes({bytes.data(), bytes.size()}, step.identity)});
}

TrialId trial_id(const Step& step, TrialId by_itself, Params origin) {
  std::erase_if(origin, [](const Param& entry) { return entry.name == stamp_name; });
  if (origin.empty()) {
    return by_itself;
  }
  return latest_run_of(step, TrialId{hash_bytes(to_hex(hash_params(origin)),
                                                static_cast<std::uint64_t>(by_itself))});
}

}  // namespace sweepq

#include "formats/jaynes/file.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.h"
#include "formats/translation.h"
#include "spec/messages.h"
#include "spec/yaml.h"

namespace sweepq::jaynes {
namespace {

constexpr std::array<std::string_view, 2> file_names{".jaynes.yml", "jaynes.yml"};

bool has_runner(const Node& node) {
  return tag_of(node).starts_with("!runners.") || std::ranges::any_of(node.children, has_runner);
}

}  // namespace

std::optional<Path> find_file(const Path& folder) {
  std::optional<Path> nearest;
  for (const std::string_view name : file_names) {
    const std::optional<Path> found = find_upwards(folder, name);
    if (found && !(nearest && is_inside(*nearest, found->parent_path()))) {
      nearest = found;
    }
  }
  return nearest;
}

bool has_file_name(const Path& path) {
  return path.filename().native().ends_with(file_names.back());
}

bool is_config(const Node& document) {
  return has_runner(document) || document.find("modes") != nullptr ||
         (document.find("run") != nullptr && document.find("run")->find("launch") != nullptr);
}

File::File(const Path& path, const std::string& name)
    : File(parse_yaml(read_foreign_file(path, name), name, YamlHabits::python_with_tags),
           path.lexically_normal().parent_path()) {}

File::File(Node document, Path folder)
    : document_(std::move(document)), folder_(std::move(folder)) {
  members_of(document_, "{run: {runner: ..., launch: ...}}");
}

std::vector<std::string> File::target_names() const {
  std::vector<std::string> names;
  if (const Node* modes = given(document_, "modes")) {
    std::ranges::transform(members_of(*modes, "{lab: {runner: ..., launch: ...}}"),
                           std::back_inserter(names), &Node::key);
  }
  if (given(document_, "run") != nullptr && std::ranges::count(names, default_target) == 0) {
    names.emplace_back(default_target);
  }
  return names;
}

Node File::settings_of(const std::string& target, const SourcePosition& asked_at) const {
  if (const std::vector<std::string> names = target_names();
      std::ranges::count(names, target) == 0) {
    throw Error(asked_at, document_.where.source + " has no mode " + in_quotes(target),
                names.empty() ? "give it `run` or `modes`" : suggest(target, names));
  }
  const Node* modes = document_.find("modes");
  const Node* named = modes == nullptr ? nullptr : modes->find(target);
  const Node& mode = named == nullptr ? *document_.find("run") : *named;

  // The other keys at the top only hold anchors.
  Node settings = Node::map(mode.where);
  for (const char* key : {"mounts", "runner", "launch", "host"}) {
    if (const Node* node = document_.find(key)) {
      settings.set(key, *node);
    }
  }
  for (const Node& member : members_of(mode, "{runner: ..., launch: ...}")) {
    settings.set(member.key, member);
  }
  settings.key = target;
  return settings;
}

}  // namespace sweepq::jaynes

#include "import/jaynes/file.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.h"
#include "import/translation.h"
#include "spec/yaml.h"

namespace sweepq::jaynes {
namespace {

constexpr std::array<std::string_view, 2> file_names{".jaynes.yml", "jaynes.yml"};

Node parse_with_tags(const Path& file, const std::string& name) {
  return parse_yaml(read_foreign_file(file, name), name, YamlHabits::python_with_tags);
}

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

bool is_config(const Path& file) {
  const bool has_the_name = file.filename().native().ends_with(file_names.back());
  try {
    const Node document = parse_with_tags(file, file);
    return has_runner(document) ||
           (has_the_name && (document.find("modes") != nullptr || document.find("run") != nullptr));
  } catch (const Error&) {
    return has_the_name;
  }
}

File::File(const Path& path, const std::string& name)
    : File(parse_with_tags(path, name), path.lexically_normal().parent_path()) {}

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

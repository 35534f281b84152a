#include "import/translation.h"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "base/decode.h"
#include "base/json.h"
#include "base/text.h"
#include "import/typed_value.h"
#include "spec/flags.h"
#include "spec/input_limits.h"
#include "spec/yaml.h"

namespace sweepq {
namespace {

using Kind = expr::Object::Kind;

}  // namespace

Path file_from_project(const Path& file, const Path& project) {
  return (path_from_project(file.parent_path(), project) / file.filename()).lexically_normal();
}

Definition definition_of(Translation translation, const ReadRequest& request) {
  Definition definition{.document = std::move(translation.document),
                        .file = file_from_project(translation.file, request.project),
                        .folder = path_from_project(translation.folder, request.project),
                        .is_verbatim = request.flags.command.empty()};
  complete_definition(definition, request.flags, request.current_folder, translation.folder);
  return definition;
}

std::string read_foreign_file(const Path& file, const std::string& name) {
  check_flag_text(name, "the file's name");
  require_file(file, name, {});
  return read_text_file(file, name, most_yaml_bytes);
}

Node parse_foreign_file(const Path& name, const Path& current_folder,
                        std::vector<std::string>* repeats) {
  return parse_yaml(read_foreign_file(current_folder / name, name), name, YamlHabits::python,
                    repeats);
}

Node literal_node(std::string_view text, SourcePosition where) {
  return text_node(escape_placeholders(text), std::move(where));
}

const Node* given(const Node& map, std::string_view key) {
  const Node* node = setting(map, key);
  const bool is_blank = node != nullptr && node->is_scalar() &&
                        (node->text.empty() || typed_value(*node).kind == Kind::none);
  return is_blank ? nullptr : node;
}

const Node& required(const Node& map, std::string_view key, std::string_view advice) {
  const Node* node = given(map, key);
  if (node == nullptr) {
    throw Error(map.where, in_quotes(key) + " is missing", advice);
  }
  return *node;
}

std::string printed(const Node& scalar) {
  return expr::str(typed_value(scalar));
}

Json json_of(const expr::Object& object) {
  if (object.kind == Kind::dict) {
    Json map = Json::object();
    for (const expr::Object& pair : object.items) {
      map[pair.items[0].text] = json_of(pair.items[1]);
    }
    return map;
  }
  if (object.is_sequence()) {
    Json list = Json::array();
    std::ranges::transform(object.items, std::back_inserter(list), json_of);
    return list;
  }
  if (object.kind == Kind::boolean) {
    return expr::is_truthy(object);
  }
  if (object.is_number()) {
    return parse_json(expr::str(object)).value_or(Json(object.real));
  }
  return object.is_text() ? Json(object.text) : Json();
}

Node value_node(const Node& original) {
  if (original.is_list()) {
    Node list = Node::list({}, original.where);
    std::ranges::transform(original.children, std::back_inserter(list.children), value_node);
    return list;
  }
  const expr::Object value = typed_value(original);
  Node node =
      Node::scalar(original.is_map() ? to_text(json_of(value)) : expr::str(value), original.where);
  node.quoted = value.is_text() || original.is_map();
  return node;
}

void copy_setting(const Node& from, std::string_view key, Node& to, std::string our_key) {
  if (const Node* node = given(from, key)) {
    text_of(*node);
    to.set(std::move(our_key), value_node(*node));
  }
}

void warn_of_unknown_keys(const Node& map, Keys known, Remarks& remarks) {
  const std::vector<std::string> names(known.begin(), known.end());
  for (const Node& member : members_of(map, "{key: value}")) {
    if (std::ranges::find(names, member.key) == names.end()) {
      const auto similar = nearest(member.key, names);
      remarks.warn(member.where, "the unknown key " + in_quotes(member.key) + " has no effect",
                   similar ? "did you mean " + in_quotes(*similar) + "?" : "");
    }
  }
}

void warn_of_idle_keys(const Node& map, Keys keys, std::string_view reason, Remarks& remarks) {
  std::vector<std::string> names;
  SourcePosition first;
  for (const Node& member : map.children) {
    if (std::ranges::count(keys, member.key) > 0 && given(map, member.key) != nullptr) {
      first = names.empty() ? member.where : first;
      names.push_back(in_quotes(member.key));
    }
  }
  if (!names.empty()) {
    remarks.warn(first, fmt::format("{} {} no effect, since {}", join(names, ", "),
                                    names.size() == 1 ? "has" : "have", reason));
  }
}

}  // namespace sweepq

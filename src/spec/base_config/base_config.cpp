#include "spec/base_config/base_config.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/text.h"
#include "spec/fields.h"
#include "spec/messages.h"
#include "spec/read_space.h"

namespace sweepq {
namespace {

ConfigOutline outline_of(const Definition& definition, Syntax syntax) {
  const Node& file = *definition.document.find("config");
  const std::string& text = definition.attachments.at(file.text);
  if (syntax == Syntax::toml) {
    return outline_toml(text, rows_source(file));
  }
  return (syntax == Syntax::json ? outline_json : outline_yaml)(text, rows_source(file));
}

std::string last_part_of(const std::string& name) {
  return name.substr(name.rfind('.') + 1);
}

}  // namespace

Syntax syntax_of_config(const Node& file) {
  if (!template_of(file).placeholders.empty()) {
    throw Error(file.where, "`config` names one file for all trials, so it takes no placeholder",
                "run the sweep once for each file, with --set config=FILE");
  }
  const std::string extension = to_lower(Path(file.text).extension().native());
  if (!is_listed(extension, ".yaml .yml .json .toml")) {
    throw wrong_value(file, "a YAML, JSON or TOML file",
                      "give one whose name ends in .yaml, .yml, .json or .toml");
  }
  if (extension == ".toml") {
    return Syntax::toml;
  }
  return extension == ".json" ? Syntax::json : Syntax::yaml;
}

BaseConfig::BaseConfig(const Definition& definition, const Space& space,
                       std::vector<std::string>& warnings)
    : file_(definition.document.find("config")->text),
      where_(definition.document.find("config")->where),
      syntax_(syntax_of_config(*definition.document.find("config"))),
      outline_(outline_of(definition, syntax_)),
      hash_(definition.config_hashes.at(file_)) {
  for (const std::string& name : space.names) {
    if (outline_.keys.contains(name)) {
      written_.insert(name);
    }
  }
  if (!space.seeds.empty() && outline_.keys.contains("seed")) {
    written_.insert("seed");
  }
  // The label of a case is a name, so it replaces only text.
  for (const Parameter* parameter : all_parameters(space.params)) {
    const std::string& name = space.names[parameter->slot];
    if (std::holds_alternative<Cases>(parameter->domain) && written_.contains(name) &&
        outline_.keys.at(name).type != ScalarType::text) {
      written_.erase(name);
    }
  }
  warn_of_aliases(warnings);
}

void BaseConfig::warn_of_aliases(std::vector<std::string>& warnings) const {
  for (const auto& [name, key] : outline_.keys) {
    if (written_.contains(key.alias_of) && !written_.contains(name)) {
      warnings.push_back(warning(
          where_,
          fmt::format("in {}, '{}' is an alias of '{}', but it keeps the value that it has there",
                      file_, name, key.alias_of),
          fmt::format("to have it follow, add the parameter `{}: {{expr: {}}}`", name,
                      key.alias_of)));
    }
  }
}

Path BaseConfig::copy_in(const Path& trial_dir) const {
  return trial_dir / "config" / Path(file_).filename();
}

std::string BaseConfig::fill(const Params& params, const Names& quoted) const {
  std::vector<TextEdit> edits;
  for (const Param& param : params) {
    if (!written_.contains(param.name)) {
      continue;
    }
    const ConfigKey& key = outline_.keys.at(param.name);
    if (std::ranges::any_of(edits, [&key](const TextEdit& other) {
          return other.begin < key.end && key.begin < other.end;
        })) {
      throw Error(
          where_,
          fmt::format("'{}' and another parameter set the same part of {}", param.name, file_),
          "set either the whole, or keys inside it");
    }
    edits.push_back({key.begin, key.end, text_for(param, quoted)});
  }
  return with_edits(outline_.text, std::move(edits));
}

std::string BaseConfig::text_for(const Param& param, const Names& quoted) const {
  const ConfigKey& key = outline_.keys.at(param.name);
  const auto literal = to_literal(param.value, syntax_, value_at(param.name), quoted);
  if (!literal) {
    throw Error(where_,
                fmt::format("TOML has no null, so {}={} cannot be written", param.name,
                            to_string(param.value)),
                "give another value, or put it in quotes in the sweep's file if text is meant");
  }
  if (key.is_map && !literal->starts_with('{') && literal != "null") {
    const auto inner = outline_.keys.upper_bound(param.name + ".");
    const bool has_keys =
        inner != outline_.keys.end() && inner->first.starts_with(param.name + ".");
    throw Error(where_,
                fmt::format("'{}' is a section of {}, which {} cannot replace", param.name, file_,
                            in_quotes(to_string(param.value))),
                has_keys ? "name a key inside it, such as " + in_quotes(inner->first)
                         : "give a map, such as {\"a\": 1}");
  }
  return key.lead + (literal->starts_with('[') ? key.list_tag : "") + *literal;
}

ReplacedValue BaseConfig::value_at(const std::string& name) const {
  const ConfigKey& key = outline_.keys.at(name);
  std::set<ScalarType> types;
  for (int place = 0; key.is_list; ++place) {
    const std::string item = fmt::format("{}.{}", name, place);
    if (!outline_.keys.contains(item)) {
      break;
    }
    types.insert(value_at(item).type);
  }
  return {types.size() == 1 ? *types.begin() : key.type, key.is_list || key.is_map};
}

std::optional<std::string> BaseConfig::nearest_key(const std::string& name) const {
  std::vector<std::string> names;
  std::vector<std::string> last_parts;
  for (const auto& [known, key] : outline_.keys) {
    names.push_back(known);
    last_parts.push_back(last_part_of(known));
  }
  if (std::optional<std::string> similar = nearest(name, names)) {
    return similar;
  }
  const auto inner = outline_.keys.upper_bound(name + ".");
  if (inner != outline_.keys.end() && inner->first.starts_with(name + ".")) {
    return inner->first;
  }
  // The section may be wrong, or left out.
  const auto found = std::ranges::find(last_parts, nearest(last_part_of(name), last_parts));
  return found == last_parts.end()
             ? std::nullopt
             : std::optional(names[static_cast<std::size_t>(found - last_parts.begin())]);
}

}  // namespace sweepq

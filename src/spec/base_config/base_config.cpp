#include "spec/base_config/base_config.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <re2/re2.h>

#include "base/text.h"
#include "spec/fields.h"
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

/// As detectron2, mmengine, PaddleDetection, Swin and their like write it.
bool may_be_include(const std::string& name, const ConfigKey& key) {
  static const RE2 usual(
      R"((?i)(.*\.)?[_$]*(base|includes?|imports?|inherits?|extends?|parent|ref))"
      R"((_(from|configs?|cfg|files?))?_*(\.\d+)?)");
  return !key.text.empty() && (key.tag.starts_with("!inc") || RE2::FullMatch(name, usual));
}

bool is_fraction(const Value& value) {
  const std::optional<double> number = to_number(value);
  return number && *number != std::floor(*number);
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

BaseConfig::BaseConfig(const Definition& definition, const Space& space)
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
  for (const Parameter* parameter : all_parameters(space.params)) {
    if (const std::string& name = space.names[parameter->slot]; written_.contains(name)) {
      note_values_of(name, *parameter);
    }
  }
  for (const auto& [name, key] : outline_.keys) {
    if (may_be_include(name, key)) {
      includes_.push_back(name);
    }
    if (!key.alias_of.empty()) {
      aliases_[key.alias_of].push_back(name);
    }
  }
}

void BaseConfig::note_values_of(const std::string& name, const Parameter& parameter) {
  ConfigKey& key = outline_.keys.at(name);
  // The label of a case is a name, so it replaces only text.
  if (std::holds_alternative<Cases>(parameter.domain) && key.type != ScalarType::text) {
    written_.erase(name);
  }
  // Beside 0.5, a 1.0 is a share, and a 1 may be a count.
  const auto* choices = std::get_if<Choices>(&parameter.domain);
  if (choices != nullptr && key.type == ScalarType::integer &&
      std::ranges::any_of(choices->values, is_fraction)) {
    key.type = ScalarType::unknown;
  }
}

Path BaseConfig::copy_in(const Path& trial_dir) const {
  return trial_dir / "config" / Path(file_).filename();
}

std::string BaseConfig::fill(const Params& params, const Names& quoted, const Path& folder) const {
  Params values = params;
  std::erase_if(values, [this](const Param& param) { return !written_.contains(param.name); });
  if (!folder.empty()) {
    make_includes_absolute(values, folder);
  }
  pass_on_to_aliases(values);
  std::vector<TextEdit> edits;
  for (const Param& param : values) {
    for (const Param& other : values) {
      if (&other != &param && holds(other.name, param.name)) {
        throw Error(
            where_,
            fmt::format("'{}' and another parameter set the same part of {}", param.name, file_),
            "set either the whole, or keys inside it");
      }
    }
    const ConfigKey& key = outline_.keys.at(param.name);
    edits.push_back({key.begin, key.end, text_for(param, quoted)});
  }
  return with_edits(outline_.text, std::move(edits));
}

void BaseConfig::make_includes_absolute(Params& values, const Path& folder) const {
  for (const std::string& name : includes_) {
    const Value* swept = find_value(values, name);
    const Path file = (folder / file_).parent_path() /
                      (swept == nullptr ? outline_.keys.at(name).text : swept->text);
    const bool is_replaced = std::ranges::any_of(
        values, [&](const Param& other) { return other.name != name && holds(other.name, name); });
    if (std::error_code unreadable; !is_replaced && fs::is_regular_file(file, unreadable)) {
      std::erase_if(values, [&name](const Param& param) { return param.name == name; });
      values.push_back({name, {.text = file}});
    }
  }
}

/// An alias follows its anchor, as after an edit to the file, unless it has a value of its own.
void BaseConfig::pass_on_to_aliases(Params& values) const {
  for (std::size_t place = 0; place < values.size(); ++place) {
    const auto aliases = aliases_.find(values[place].name);
    if (aliases == aliases_.end()) {
      continue;
    }
    for (const std::string& alias : aliases->second) {
      if (std::ranges::none_of(values, [&](const Param& one) { return holds(one.name, alias); })) {
        values.push_back({alias, values[place].value});
      }
    }
  }
}

/// By their places, since a merged key lies inside a map of another name.
bool BaseConfig::holds(const std::string& outer, const std::string& inner) const {
  const ConfigKey& whole = outline_.keys.at(outer);
  const ConfigKey& part = outline_.keys.at(inner);
  return whole.begin <= part.begin && part.end <= whole.end;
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
    const std::optional<std::string> inner = first_key_in(param.name);
    throw Error(where_,
                fmt::format("'{}' is a section of {}, which {} cannot replace", param.name, file_,
                            in_quotes(to_string(param.value))),
                inner ? "name a key inside it, such as " + in_quotes(*inner)
                      : "give a map, such as {\"a\": 1}");
  }
  const bool keeps_tag = key.is_list ? literal->starts_with('[') : key.tag.starts_with("!inc");
  return key.lead + (keeps_tag ? key.tag : "") + *literal;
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

std::optional<std::string> BaseConfig::first_key_in(const std::string& name) const {
  for (auto inner = outline_.keys.upper_bound(name + ".");
       inner != outline_.keys.end() && inner->first.starts_with(name + "."); ++inner) {
    if (!last_part_of(inner->first).starts_with("<<")) {
      return inner->first;
    }
  }
  return std::nullopt;
}

std::optional<std::string> BaseConfig::nearest_key(const std::string& name) const {
  std::vector<std::string> names;
  std::vector<std::string> last_parts;
  for (const auto& [known, key] : outline_.keys) {
    if (!last_part_of(known).starts_with("<<")) {
      names.push_back(known);
      last_parts.push_back(last_part_of(known));
    }
  }
  if (std::optional<std::string> similar = nearest(name, names)) {
    return similar;
  }
  if (std::optional<std::string> inner = first_key_in(name)) {
    return inner;
  }
  // The section may be wrong, or left out.
  const auto found = std::ranges::find(last_parts, nearest(last_part_of(name), last_parts));
  return found == last_parts.end()
             ? std::nullopt
             : std::optional(names[static_cast<std::size_t>(found - last_parts.begin())]);
}

}  // namespace sweepq

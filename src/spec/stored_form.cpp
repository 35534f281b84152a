// Definitions and values as the store holds them. This is the layer's one use of the JSON library.
//
// A definition is one line of JSON and then the text of its attachments and jobs, which may be tens
// of megabytes and would be copied several times on their way through the library.

#include <map>
#include <utility>

#include "base/json.h"
#include "spec/definition.h"
#include "spec/job_list.h"
#include "spec/value.h"

namespace sweepq {
namespace {

constexpr int format_version = 1;

Error damaged(std::string_view what) {
  return Error("cannot read " + std::string(what), "a newer sweepq may have written it");
}

Value read_value(const Json& json) {
  if (json.is_boolean()) {
    return parse_value(json.get<bool>() ? "true" : "false");
  }
  if (json.is_object()) {
    return {.kind = Value::Kind::boolean, .text = json.at("boolean").get<std::string>()};
  }
  if (!json.is_array()) {
    return {.text = json.get<std::string>()};
  }
  Value list{.kind = Value::Kind::list};
  for (const Json& item : json) {
    list.items.push_back(read_value(item));
  }
  return list;
}

/// Leaves out the source where it is that of the node above.
Json write_node(const Node& node, std::string_view outer_source) {
  Json json{{"line", node.where.line}};
  if (node.where.source != outer_source) {
    json["source"] = node.where.source;
  }
  if (!node.key.empty()) {
    json["key"] = node.key;
  }
  if (node.is_scalar()) {
    json[node.quoted ? "quoted" : "plain"] = node.text;
  } else if (!node.is_empty()) {
    Json& children = json[node.is_list() ? "list" : "map"] = Json::array();
    for (const Node& child : node.children) {
      children.push_back(write_node(child, node.where.source));
    }
  }
  return json;
}

Node read_node(const Json& json, const std::string& outer_source) {
  Node node{.quoted = json.contains("quoted"), .where = {outer_source}};
  read_field(json, "line", node.where.line);
  read_field(json, "source", node.where.source);
  read_field(json, "key", node.key);
  if (node.quoted || json.contains("plain")) {
    node.kind = Node::Kind::scalar;
    read_field(json, node.quoted ? "quoted" : "plain", node.text);
  } else if (json.contains("list") || json.contains("map")) {
    node.kind = json.contains("list") ? Node::Kind::list : Node::Kind::map;
    for (const Json& child : json.at(node.is_list() ? "list" : "map")) {
      node.children.push_back(read_node(child, node.where.source));
    }
  }
  return node;
}

Json write_parser(const ScriptParser& parser) {
  return {{"booleans", parser.booleans},
          {"not_taken", parser.not_taken},
          {"also_taken", parser.also_taken},
          {"is_argparse", parser.is_argparse},
          {"is_hydra", parser.is_hydra},
          {"is_hand_written", parser.is_hand_written},
          {"is_jsonargparse", parser.is_jsonargparse},
          {"takes_lists_whole", parser.takes_lists_whole}};
}

ScriptParser read_parser(const Json& json) {
  ScriptParser parser;
  json.at("booleans").get_to(parser.booleans);
  read_field(json, "not_taken", parser.not_taken);
  read_field(json, "also_taken", parser.also_taken);
  read_field(json, "is_hydra", parser.is_hydra);
  read_field(json, "is_argparse", parser.is_argparse);
  read_field(json, "is_hand_written", parser.is_hand_written);
  read_field(json, "is_jsonargparse", parser.is_jsonargparse);
  read_field(json, "takes_lists_whole", parser.takes_lists_whole);
  return parser;
}

Definition read_definition(const Json& header, std::string_view attached) {
  if (header.at("version").get<int>() != format_version) {
    throw damaged("an experiment's definition");
  }
  Definition definition{.document = read_node(header.at("document"), ""),
                        .folder = header.at("folder").get<std::string>(),
                        .target_defaults = read_node(header.at("target_defaults"), "")};
  if (header.contains("further_targets")) {
    definition.further_targets = read_node(header.at("further_targets"), "");
    definition.has_other_targets = true;
  }
  read_field(header, "file", definition.file);
  read_field(header, "only", definition.only);
  read_field(header, "step", definition.step);
  read_field(header, "pipeline", definition.pipeline);
  read_field(header, "ignores_cpu_count", definition.ignores_cpu_count);
  read_field(header, "implies_args", definition.implies_args);
  definition.is_verbatim = !header.contains("parser");
  if (!definition.is_verbatim) {
    definition.parser = read_parser(header.at("parser"));
  }
  read_field(header, "deadline", definition.deadline);
  read_field(header, "config_hashes", definition.config_hashes);
  read_field(header, "reruns", definition.reruns);
  for (const auto& attachment : header.at("attachment_sizes").items()) {
    const auto size = attachment.value().get<std::size_t>();
    if (size > attached.size()) {
      throw damaged("an experiment's rows");
    }
    definition.attachments.emplace(attachment.key(), attached.substr(0, size));
    attached.remove_prefix(size);
  }
  if (header.contains("has_jobs")) {
    auto jobs = std::make_shared<JobList>();
    jobs->decode(attached);
    definition.jobs = std::move(jobs);
  }
  return definition;
}

}  // namespace

Params decode_params(std::string_view encoded) {
  try {
    const Json json = require_json(encoded);
    Params params;
    params.reserve(json.size());
    for (const auto& [name, value] : json.get_ref<const Json::object_t&>()) {
      params.push_back({name, read_value(value)});
    }
    return params;
  } catch (const Json::exception&) {
    throw damaged("a trial's values");
  }
}

std::string encode_definition(const Definition& definition) {
  Json sizes = Json::object();
  for (const auto& [name, text] : definition.attachments) {
    sizes[name] = text.size();
  }
  Json header{{"version", format_version},
              {"file", definition.file},
              {"folder", definition.folder.string()},
              {"only", definition.only},
              {"step", definition.step},
              {"pipeline", definition.pipeline},
              {"ignores_cpu_count", definition.ignores_cpu_count},
              {"implies_args", definition.implies_args},
              {"attachment_sizes", std::move(sizes)},
              {"target_defaults", write_node(definition.target_defaults, "")}};
  write_field(header, "deadline", definition.deadline);
  if (!definition.is_verbatim) {
    header["parser"] = write_parser(definition.parser);
  }
  header["document"] = write_node(definition.document, "");
  if (definition.has_other_targets) {
    header["further_targets"] = write_node(definition.further_targets, "");
  }
  if (!definition.config_hashes.empty()) {
    header["config_hashes"] = definition.config_hashes;
  }
  if (!definition.reruns.empty()) {
    header["reruns"] = definition.reruns;
  }
  if (definition.jobs) {
    header["has_jobs"] = true;
  }
  std::string encoded = to_text(header) + "\n";
  for (const auto& [name, text] : definition.attachments) {
    encoded += text;
  }
  return definition.jobs ? encoded + definition.jobs->encode() : encoded;
}

Definition decode_definition(std::string_view encoded) {
  const std::size_t header_end = encoded.find('\n');
  try {
    return read_definition(
        require_json(encoded.substr(0, header_end)),
        header_end == std::string_view::npos ? "" : encoded.substr(header_end + 1));
  } catch (const Json::exception&) {
    throw damaged("an experiment's definition");
  }
}

}  // namespace sweepq

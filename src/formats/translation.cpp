#include "formats/translation.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/format.h>

#include "base/decode.h"
#include "base/json.h"
#include "base/text.h"
#include "base/utf8.h"
#include "formats/autoexperiment/scalars.h"
#include "spec/flags.h"
#include "spec/input_limits.h"
#include "spec/messages.h"
#include "spec/notation.h"

namespace sweepq {
namespace {

using autoexperiment::typed_value;
using Kind = python::Object::Kind;

Json json_of(const python::Object& object) {
  if (object.kind == Kind::dict) {
    Json map = Json::object();
    for (const python::Object& pair : object.items) {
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
    return python::is_truthy(object);
  }
  if (object.is_number()) {
    return parse_json(python::str(object)).value_or(Json(object.real));
  }
  return object.is_text() ? Json(object.text) : Json();
}

/// Spelled as spec/notation.h reads it.
Node value_node(const Node& original) {
  if (original.is_list()) {
    Node list = Node::list({}, original.where);
    std::ranges::transform(original.children, std::back_inserter(list.children), value_node);
    return list;
  }
  const python::Object value = typed_value(original);
  Node node = Node::scalar(original.is_map() ? to_text(json_of(value)) : python::str(value),
                           original.where);
  node.quoted = value.is_text() || original.is_map();
  return node;
}

bool is_simple_text(const Node& original) {
  const std::string& text = original.text;
  return typed_value(original).is_text() && printable(text) == text &&
         text.find_first_of("\"'\\\t\n") == std::string::npos;
}

void study_values(std::span<const Node> originals, Swept& swept, Remarks& remarks) {
  swept.is_simple_text = std::ranges::all_of(originals, is_simple_text);
  for (const Node& original : originals) {
    const Json meant = json_of(typed_value(original));
    const Value value = value_of(value_node(original));
    swept.has_booleans = swept.has_booleans || meant.is_boolean();
    swept.has_collections = swept.has_collections || meant.is_structured();
    swept.needs_types =
        swept.needs_types || parse_json(to_json_text({{"value", value}})) != Json{{"value", meant}};
    const std::string written = write_in_notation(value, "", "json").front();
    if (!swept.is_simple_text && parse_json(written) != meant) {
      remarks.warn(original.where,
                   fmt::format("where types count, {} is passed as {}", in_quotes(to_text(meant)),
                               in_quotes(written)),
                   "give this parameter only text, or no text that spells something else");
    }
  }
}

Node number_node(const Node& original) {
  Node number = original;
  number.text = original.is_scalar() ? printed(original) : "";
  number_of(number);
  return number;
}

void check_order(const Node& low, const Node& high) {
  if (number_of(low) > number_of(high)) {
    throw Error(low.where, fmt::format("{} is above {}", in_quotes(low.key), in_quotes(high.key)),
                "swap them");
  }
}

}  // namespace

std::string read_foreign_file(const Path& file, const std::string& name) {
  check_flag_text(name, "the file's name");
  require_file(file, name, {});
  return read_text_file(file, name, most_yaml_bytes);
}

Node text_node(std::string text, SourcePosition where) {
  Node node = Node::scalar(std::move(text), std::move(where));
  node.quoted = true;
  return node;
}

Node literal_node(std::string_view text, SourcePosition where) {
  return text_node(escape_placeholders(text), std::move(where));
}

Node map_node(std::string key, Node member) {
  Node map = Node::map(member.where);
  map.set(std::move(key), std::move(member));
  return map;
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
  return python::str(typed_value(scalar));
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

std::string Swept::placeholder() const {
  return "{" + name() + (has_collections ? ":str}" : "}");
}

Swept constant_of(const Node& value, Remarks& remarks) {
  Swept swept{.domain = value.is_list() ? map_node("value", value_node(value)) : value_node(value)};
  study_values({&value, 1}, swept, remarks);
  return swept;
}

Swept choice_of(const Node& list, Remarks& remarks) {
  if (!list.is_list() || list.children.empty()) {
    throw Error(list.where, in_quotes(list.key) + " has no values to choose from",
                "list some, as in [1, 2]");
  }
  Swept swept{.domain = value_node(list)};
  study_values(list.children, swept, remarks);
  return swept;
}

Node distribution_node(const std::string& kind, const Node& a, const Node& b, const Node* q) {
  Node distribution = map_node(kind, Node::list({number_node(a), number_node(b)}, a.where));
  if (q != nullptr) {
    distribution.set("q", number_node(*q));
    distribution.set("clip", Node::scalar("false", q->where));
  }
  return distribution;
}

Node bounded_node(const std::string& kind, const Node& low, const Node& high, const Node* q) {
  const Node first = number_node(low);
  const Node last = number_node(high);
  check_order(first, last);
  if (kind == "log_uniform" && number_of(first) <= 0) {
    throw wrong_value(first, "above zero", "give the values themselves, not their logarithms");
  }
  return number_of(first) == number_of(last) ? first : distribution_node(kind, first, last, q);
}

Node log_uniform_node(const std::string& name, const Exponents& exponents, const Node* q,
                      Remarks& remarks) {
  const Node low = number_node(exponents.low);
  const Node high = number_node(exponents.high);
  check_order(low, high);
  const double least = std::exp(exponents.is_inverse ? -number_of(high) : number_of(low));
  const double most = std::exp(exponents.is_inverse ? -number_of(low) : number_of(high));
  const std::string range =
      fmt::format("the bounds of {} are natural logarithms, so it runs from {:.4g} to {:.4g}",
                  in_quotes(name), least, most);
  if (!std::isnormal(least) || !std::isnormal(most)) {
    throw Error(high.where, range + ", which overflows", exponents.advice);
  }
  if (number_of(low) > 0 && number_of(low) < 1) {
    remarks.warn(low.where, range, exponents.advice);
  } else {
    remarks.notes.push_back(warning(low.where, range, {}));
  }
  const auto bound = [&low](double value) {
    return Node::scalar(fmt::format("{:.12g}", value), low.where);
  };
  return bounded_node("log_uniform", bound(least), bound(most), q);
}

std::vector<Swept> parameters_of_flags(const SpecFlags& flags) {
  std::vector<Swept> parameters;
  for (const std::string& flag : flags.params) {
    Swept& parameter = parameters.emplace_back(Swept{.domain = parse_param_flag(flag)});
    parameter.has_booleans = std::ranges::any_of(items_of(parameter.domain), [](const Node& value) {
      return parse_value(value.text).kind == Value::Kind::boolean;
    });
  }
  if (flags.seeds) {
    parameters.push_back({.domain = {.key = "seed"}});
  }
  return parameters;
}

std::vector<std::string> spaced_arguments(const std::vector<Swept>& parameters) {
  const auto is_plain = [](const Swept& one) { return !one.has_booleans && !one.has_collections; };
  if (std::ranges::all_of(parameters, is_plain)) {
    return {"{args}"};
  }
  std::vector<std::string> words;
  for (const Swept& parameter : parameters) {
    words.insert(words.end(), {"--" + parameter.name(), parameter.placeholder()});
  }
  return words;
}

}  // namespace sweepq

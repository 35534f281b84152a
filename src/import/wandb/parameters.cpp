#include "import/wandb/parameters.h"

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "base/text.h"
#include "base/units.h"
#include "spec/decimal.h"

namespace sweepq::wandb {
namespace {

constexpr auto distributions = std::to_array<std::string_view>(
    {"constant", "categorical", "categorical_w_probabilities", "int_uniform", "uniform",
     "log_uniform", "log_uniform_values", "inv_log_uniform", "inv_log_uniform_values", "normal",
     "log_normal", "beta", "q_uniform", "q_log_uniform", "q_log_uniform_values", "q_normal",
     "q_log_normal", "q_beta"});

std::string distribution_of(const Node& parameter) {
  if (const Node* named = given(parameter, "distribution")) {
    return std::string(distributions.at(place_of(*named, distributions, "distribution")));
  }
  if (parameter.find("values") != nullptr) {
    return "categorical";
  }
  if (parameter.find("value") != nullptr) {
    return "constant";
  }
  const Node* low = given(parameter, "min");
  const Node* high = given(parameter, "max");
  if (low == nullptr || high == nullptr) {
    throw Error(parameter.where, "nothing says which values " + in_quotes(parameter.key) + " takes",
                "give it `value`, `values`, `min` and `max`, `distribution`, or `parameters`");
  }
  return parse_integer(printed(*low)) && parse_integer(printed(*high)) ? "int_uniform" : "uniform";
}

/// From `min` by `q`, and short of `max`.
Node steps_below_max(const Node& low, const Node& high, const Node& q) {
  const auto decimal_of = [](const Node& node) {
    const auto number = parse_decimal(printed(node));
    if (!number) {
      throw wrong_value(node, "a number of at most 18 digits", "write it like 2 or 0.5");
    }
    return *number;
  };
  const int places =
      std::max({decimal_of(low).places, decimal_of(high).places, decimal_of(q).places});
  const auto first = units_at(decimal_of(low), places);
  const auto end = units_at(decimal_of(high), places);
  const auto step = units_at(decimal_of(q), places);
  if (!first || !end || !step || *step <= 0 || *first >= *end) {
    throw Error(low.where, "a grid cannot step from this 'min' to this 'max'",
                "put `min` below `max`, and `q` above zero");
  }
  const auto node = [&](std::int64_t units) {
    return Node::scalar(to_string(Decimal{units, places}), low.where);
  };
  const std::int64_t last = *first + ((*end - *first - 1) / *step * *step);
  return map_node("range", Node::list({node(*first), node(last), node(*step)}, low.where));
}

/// Reads one parameter, and knows which of its keys that took.
class DomainReader {
 public:
  DomainReader(const Node& parameter, std::string name, bool is_grid, Remarks& remarks)
      : parameter_(parameter),
        name_(std::move(name)),
        distribution_(distribution_of(parameter)),
        is_grid_(is_grid),
        remarks_(remarks) {}

  Swept read() {
    Swept swept = read_values();
    swept.domain.key = name_;
    swept.domain.where = parameter_.where;
    for (const Node& member : parameter_.children) {
      if (!used_.contains(member.key)) {
        remarks_.warn(member.where, in_quotes(member.key) +
                                        " has no effect on a parameter that is " +
                                        in_quotes(distribution_));
      }
    }
    return swept;
  }

 private:
  Swept read_values() {
    if (distribution_ == "constant") {
      return constant_of(take("value"), remarks_);
    }
    if (distribution_.starts_with("categorical")) {
      return read_choice();
    }
    if (distribution_ == "int_uniform") {
      return {bounded_node("int", take("min"), take("max"), nullptr)};
    }
    if (!distribution_.starts_with("q_")) {
      refuse_in_grid(in_quotes(distribution_));
      return {read_distribution(distribution_, nullptr)};
    }
    const Node q = take_or("q", "1");
    if (is_grid_ && distribution_ == "q_uniform") {
      return {steps_below_max(take("min"), take("max"), q)};
    }
    refuse_in_grid(in_quotes(distribution_));
    return {read_distribution(distribution_.substr(2), &q)};
  }

  Swept read_choice() {
    Swept swept = choice_of(take("values"), remarks_);
    if (distribution_ != "categorical" || parameter_.find("probabilities") != nullptr) {
      refuse_in_grid("'probabilities'");
      swept.domain = map_node("choice", std::move(swept.domain));
      swept.domain.set("weights", choice_of(take("probabilities"), remarks_).domain);
    }
    return swept;
  }

  Node read_distribution(const std::string& kind, const Node* q) {
    if (kind == "normal" || kind == "log_normal") {
      return distribution_node(kind, take_or("mu", "0"), take_or("sigma", "1"), q);
    }
    if (kind == "beta") {
      return distribution_node(kind, take_or("a", "1"), take_or("b", "1"), q);
    }
    const Node& low = take("min");
    const Node& high = take("max");
    if (kind == "uniform" || kind.ends_with("_values")) {
      return bounded_node(kind == "uniform" ? kind : "log_uniform", low, high, q);
    }
    const std::string advice =
        "if they are the values themselves, use " + distribution_ + "_values";
    return log_uniform_node(name_, {low, high, kind.starts_with("inv_"), advice}, q, remarks_);
  }

  void refuse_in_grid(const std::string& what) const {
    if (is_grid_) {
      throw Error(parameter_.where,
                  "a grid cannot list " + in_quotes(name_) + ", which has " + what,
                  "give it plain `values`, or use `method: random`");
    }
  }

  const Node& take(const std::string& key) {
    const Node* node = parameter_.find(key);
    if (node == nullptr) {
      throw Error(parameter_.where, in_quotes(name_) + " has no " + in_quotes(key),
                  "add it, since " + distribution_ + " needs it");
    }
    used_.insert(key);
    return *node;
  }

  Node take_or(const std::string& key, const std::string& otherwise) {
    return parameter_.find(key) == nullptr ? Node::scalar(otherwise, parameter_.where) : take(key);
  }

  const Node& parameter_;
  std::string name_;
  std::string distribution_;
  bool is_grid_;
  Remarks& remarks_;
  std::set<std::string> used_{"distribution"};
};

struct TreeReader {
  std::vector<Swept> of_flags;
  bool is_grid = false;
  Remarks& remarks;
  std::set<std::string> names;

  std::vector<Entry> read(const Node& parameters, const std::string& prefix) {
    std::vector<Entry> entries;
    for (const Node& member : members_of(parameters, "{lr: {values: [0.1, 0.01]}}")) {
      members_of(member, "{value: 1} or {values: [1, 2]}");
      if (const Node* nested = member.find("parameters")) {
        warn_of_unknown_keys(member, {"parameters"}, remarks);
        entries.push_back({.key = member.key, .members = read(*nested, prefix + member.key + ".")});
      } else {
        entries.push_back({member.key, read_one(member, prefix + member.key)});
      }
    }
    return entries;
  }

  Swept read_one(const Node& parameter, const std::string& name) {
    if (!names.insert(name).second) {
      throw Error(parameter.where, in_quotes(name) + " is both a nested and a dotted parameter",
                  "keep one of the two");
    }
    const auto flag = std::ranges::find(of_flags, name, &Swept::name);
    return flag != of_flags.end() ? *flag : DomainReader(parameter, name, is_grid, remarks).read();
  }
};

}  // namespace

std::vector<Entry> read_parameters(const Node* parameters, const SpecFlags& flags, bool is_grid,
                                   Remarks& remarks) {
  TreeReader reader{parameters_of_flags(flags), is_grid, remarks};
  std::vector<Entry> entries;
  if (parameters != nullptr) {
    entries = reader.read(*parameters, "");
  }
  for (const Swept& parameter : reader.of_flags) {
    if (!reader.names.contains(parameter.name())) {
      entries.push_back({parameter.name(), parameter});
    }
  }
  return entries;
}

std::vector<Swept> all_parameters(const std::vector<Entry>& entries) {
  std::vector<Swept> parameters;
  for (const Entry& entry : entries) {
    if (entry.parameter) {
      parameters.push_back(*entry.parameter);
    }
    std::ranges::move(all_parameters(entry.members), std::back_inserter(parameters));
  }
  return parameters;
}

}  // namespace sweepq::wandb

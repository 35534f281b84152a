#include "spec/read_space.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "base/text.h"
#include "spec/criteria.h"
#include "spec/csv_table.h"
#include "spec/fields.h"
#include "spec/input_limits.h"
#include "spec/messages.h"
#include "spec/params_reader.h"

namespace sweepq {
namespace {

constexpr std::int64_t largest_integer = std::numeric_limits<std::int64_t>::max();

std::vector<Expression> read_exclude(const Node& step) {
  std::vector<Expression> rules;
  for (const Node& rule : listed_under(step, "exclude")) {
    if (!rule.is_scalar()) {
      throw wrong_value(rule, "a condition", "write it like \"lr > 0.05 and size == 'large'\"");
    }
    rules.emplace_back(rule.text, rule.where);
  }
  return rules;
}

std::vector<Value> read_seeds(const Node& node) {
  std::vector<Value> seeds;
  if (!node.is_list()) {
    const std::int64_t count = integer_of(node, 1, most_seeds);
    for (std::int64_t seed = 0; seed < count; ++seed) {
      seeds.push_back({.text = std::to_string(seed)});
    }
    return seeds;
  }
  std::set<std::int64_t> seen;
  for (const Node& item : node.children) {
    if (!seen.insert(integer_of(item, 0, largest_integer)).second) {
      throw Error(item.where, "the seed " + item.text + " is listed twice", "remove one");
    }
    seeds.push_back({.text = item.text});
  }
  if (seeds.empty() || std::ssize(seeds) > most_seeds) {
    throw Error(node.where, fmt::format("there must be from 1 to {} seeds", most_seeds),
                "give their number, or a list of them");
  }
  return seeds;
}

Filter read_filter(std::string_view text) {
  const std::size_t equals = text.find('=');
  if (equals == std::string_view::npos) {
    throw Error({"--only"}, in_quotes(text) + " names no value", "write it like --only lr=0.1");
  }
  const std::string_view values = text.substr(equals + 1);
  // The whole is a candidate too, for a value that holds commas.
  Filter filter{std::string(text.substr(0, equals)), {std::string(values)}};
  for (const std::string_view value : split(values, ',')) {
    filter.values.emplace_back(trim(value));
  }
  return filter;
}

std::optional<char> read_character(const Node& rows, std::string_view key, std::string_view allowed,
                                   std::string_view in_words) {
  const Node* node = setting(rows, key);
  if (node == nullptr) {
    return std::nullopt;
  }
  if (node->text.size() != 1 || allowed.find(node->text) == std::string_view::npos) {
    throw wrong_value(*node, in_words, "put it in double quotes");
  }
  return node->text.front();
}

Table read_rows(const Node& step, const Definition& definition, std::vector<std::string> names,
                std::vector<std::string>& warnings) {
  const Node& rows = *step.find("rows");
  const Node& file = *rows_file(step);
  const auto attachment = definition.attachments.find(file.text);
  if (attachment == definition.attachments.end()) {
    throw Error(file.where, "the text of " + in_quotes(file.text) + " is not in the definition",
                "run the experiment again from its file");
  }
  const TableOptions options{
      .delimiter = read_character(rows, "delimiter", ",;\t|", R"(one of , ; \t |)"),
      .decimal_mark = read_character(rows, "decimal", ",.", "a comma or a point"),
      .known_names = std::move(names)};
  Table table = read_table(attachment->second, rows_source(file), options, warnings);
  for (const std::string& column : table.columns()) {
    check_not_reserved(column, {rows_source(file)});
  }
  return table;
}

void drop_repeated_rows(Table& table, const Space& space, std::vector<std::string>& warnings) {
  constexpr std::size_t most_listed = 5;
  Params defaults;
  for (const Constant& constant : space.params.constants) {
    defaults.push_back({space.names[constant.slot], constant.value});
  }
  const std::string source = table.where(0).source;
  const auto repeats = table.drop_repeated_rows(defaults);
  for (const auto& [line, first] :
       std::span(repeats).first(std::min(repeats.size(), most_listed))) {
    warnings.push_back(warning({source, line},
                               fmt::format("this row repeats line {}, and runs once", first),
                               "use `seeds` to repeat trials"));
  }
  if (repeats.size() > most_listed) {
    warnings.push_back(
        warning({source}, fmt::format("{} rows in all repeat others", repeats.size()), {}));
  }
}

/// A flag seems to override everything, so say when it does not.
void warn_of_flags_under_columns(const Node& params, const Table& table,
                                 std::vector<std::string>& warnings) {
  for (const std::string& column : table.columns()) {
    if (const Node* member = params.find(column); member != nullptr && member->where.line == 0) {
      warnings.push_back(warning(member->where, "this fills only the empty cells of its column",
                                 "use --only to pick rows"));
    }
  }
}

std::vector<const Expression*> expressions_of(const Space& space) {
  std::vector<const Expression*> expressions;
  for (const Parameter* parameter : all_parameters(space.params)) {
    if (const auto* expression = std::get_if<Expression>(&parameter->domain)) {
      expressions.push_back(expression);
    }
  }
  for (const Expression& rule : space.exclude) {
    expressions.push_back(&rule);
  }
  return expressions;
}

void add_names_in(const Space& space, std::vector<std::string>& names) {
  names.insert(names.end(), space.names.begin(), space.names.end());
  for (const Expression* expression : expressions_of(space)) {
    names.insert(names.end(), expression->names().begin(), expression->names().end());
  }
  for (const Filter& filter : space.only) {
    names.push_back(filter.name);
  }
}

void check_names(const Space& space) {
  const auto is_seed = [&](std::string_view name) {
    return name == "seed" && !space.seeds.empty();
  };
  for (const Expression* expression : expressions_of(space)) {
    for (const std::string& name : expression->names()) {
      if (is_seed(name)) {
        throw Error(expression->where(), "an expression cannot read the seed of `seeds`",
                    "make `seed` a parameter instead");
      }
      if (!space.slot_of(name)) {
        throw Error(expression->where(), "no parameter is called " + in_quotes(name),
                    nearest(name, space.names)
                        ? suggest(name, space.names)
                        : "put quotes around text, and backticks around a name with - or / in it");
      }
    }
  }
  for (const Filter& filter : space.only) {
    if (!space.slot_of(filter.name) && !is_seed(filter.name)) {
      throw Error({"--only"}, "no parameter is called " + in_quotes(filter.name),
                  suggest(filter.name, space.names));
    }
  }
}

double amount_of(const Node& node) {
  const double amount = number_of(node);
  if (!std::isfinite(amount) || amount <= 0) {
    throw wrong_value(node, "a number above 0", "say how much all trials may spend together");
  }
  return amount;
}

Budget budget_of(const Node& node) {
  Budget budget;
  if (node.is_map()) {
    check_keys(node, {"steps", "gpu_hours"});
    read_into(budget.steps, node, "steps", amount_of);
    read_into(budget.gpu_hours, node, "gpu_hours", amount_of);
  }
  if (!budget.steps && !budget.gpu_hours) {
    throw Error(node.where, "a budget needs its unit", "write {steps: 500} or {gpu_hours: 24}");
  }
  return budget;
}

Search read_search_settings(const Node& node) {
  if (node.is_scalar()) {
    return {.method = word_of(node, search_method_names, "search method"), .where = node.where};
  }
  check_keys(node, {"method", "trials", "seed", "time_limit", "budget", "target", "interval",
                    "perturb", "start", "require"});
  Search search{.where = node.where};
  if (const Node* trials = setting(node, "trials")) {
    search.method = Search::Method::random;
    search.trials = integer_of(*trials, 1, static_cast<std::int64_t>(most_trials));
  }
  if (const Node* method = setting(node, "method")) {
    search.method = word_of(*method, search_method_names, "search method");
  }
  if (const Node* seed = setting(node, "seed")) {
    if (search.method == Search::Method::grid) {
      throw Error(seed->where, "a grid has no use for a seed",
                  "remove it, or set `method: random`");
    }
    search.seed = static_cast<std::uint64_t>(integer_of(*seed, 0, largest_integer));
  }
  read_into(search.time_limit, node, "time_limit", positive_duration_of);
  read_into(search.budget, node, "budget", budget_of);
  read_into(search.target, node, "target", number_of);
  std::ranges::copy(listed_under(node, "start"), std::back_inserter(search.start));
  search.require = read_items(node, "require", read_requirement);
  return search;
}

/// Whether the values lie in the space is for the samplers to say.
void check_start(const Search& search, const Space& space) {
  for (const Node& point : search.start) {
    if (search.method == Search::Method::grid) {
      throw Error(point.where, "a grid tries every point, so it has no use for `start`",
                  "remove it, or give a `method` that picks points, such as bayes");
    }
    for (const Node& member : members_of(point, "{lr: 0.001, layers: 4}")) {
      if (!space.slot_of(member.key)) {
        throw Error(member.where, "no parameter is called " + in_quotes(member.key),
                    member.key == "seed" && !space.seeds.empty()
                        ? "remove it; each point runs with all of the `seeds`"
                        : suggest(member.key, space.names));
      }
    }
  }
}

void require_an_end(const Search& search) {
  if (search.trials || search.budget || (search.is_adaptive() && search.time_limit)) {
    return;
  }
  const std::string_view method = search_method_names.of(search.method);
  throw Error(search.where,
              fmt::format("{} {} search needs a number of trials{} or a `budget`",
                          method == "auto" ? "an" : "a", method,
                          search.is_adaptive() ? ", a `time_limit`" : ""),
              fmt::format("give --trials N, or `search: {{method: {}, trials: N}}`", method));
}

bool must_be_sampled(const Parameter& parameter) {
  const auto* choices = std::get_if<Choices>(&parameter.domain);
  return std::holds_alternative<Distribution>(parameter.domain) ||
         (choices != nullptr && !choices->weights.empty());
}

}  // namespace

Space read_space(const Node& step, const Definition& definition, std::vector<std::string> mentioned,
                 std::vector<std::string>& warnings) {
  const Node* given_params = setting(step, "params");
  const Node no_params{.where = step.where};
  const Node& params = given_params == nullptr ? no_params : *given_params;
  Space space{.exclude = read_exclude(step), .where = params.where};
  std::ranges::transform(definition.only, std::back_inserter(space.only), read_filter);
  space.params = ParamsReader(space.names, warnings).read(params);

  if (rows_file(step) != nullptr) {
    // The columns come first, but naming them took the names in `params`: read those again.
    add_names_in(space, mentioned);
    std::erase(mentioned, "args");
    auto table =
        std::make_shared<Table>(read_rows(step, definition, std::move(mentioned), warnings));
    std::vector<std::string> given_already;
    space.names = table->columns();
    space.params = ParamsReader(space.names, given_already).read(params);
    drop_repeated_rows(*table, space, warnings);
    warn_of_flags_under_columns(params, *table, warnings);
    space.rows = std::move(table);
  }
  if (const Node* seeds = setting(step, "seeds")) {
    if (space.slot_of("seed")) {
      throw Error(seeds->where, "there is also a parameter called 'seed'", "keep one of the two");
    }
    space.seeds = read_seeds(*seeds);
  }
  check_names(space);
  return space;
}

Search read_search(const Node& step, const Space& space) {
  const Node* node = setting(step, "search");
  Search search = node == nullptr ? Search{.where = space.where} : read_search_settings(*node);
  if (search.method == Search::Method::pbt) {
    constexpr std::uint64_t usual_population = 8;
    search.trials = search.trials.value_or(usual_population);
  }
  check_start(search, space);
  if (search.method != Search::Method::grid) {
    require_an_end(search);
    return search;
  }
  for (const Parameter* parameter : all_parameters(space.params)) {
    if (must_be_sampled(*parameter)) {
      throw Error(
          parameter->where,
          "a grid cannot cover the distribution of " + in_quotes(space.names[parameter->slot]),
          search.budget ? "search it with --search auto, or `method: auto`"
                        : "search it with --search auto --trials N, or `search: {method: auto, "
                          "trials: N}`; `random` samples it with no objective");
    }
  }
  return search;
}

const Node* rows_file(const Node& step) {
  const Node* file = setting(step, "rows");
  if (file != nullptr && file->is_map()) {
    check_keys(*file, {"file", "delimiter", "decimal"});
    file = &required_setting(*file, "file", "name the CSV file");
  }
  if (file != nullptr && file->text.empty()) {
    throw wrong_value(*file, "the path of a CSV file", "for rows in this file, use `cases`");
  }
  return file;
}

std::string rows_source(const Node& file) {
  return file.where.line == 0 ? file.text
                              : (Path(file.where.source).parent_path() / file.text).string();
}

}  // namespace sweepq

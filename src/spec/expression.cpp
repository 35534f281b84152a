#include "spec/expression.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "base/text.h"
#include "expr/evaluator.h"

namespace sweepq {
namespace {

using expr::Object;

Object to_operand(const Value& value) {
  if (value.kind == Value::Kind::text) {
    return expr::from_spelling(value.text);
  }
  if (value.kind == Value::Kind::boolean) {
    return {.kind = Object::Kind::boolean, .integer = is_true(value) ? 1 : 0, .text = value.text};
  }
  Object list{.kind = Object::Kind::list};
  std::ranges::transform(value.items, std::back_inserter(list.items), to_operand);
  return list;
}

Value to_value(const Object& result) {
  if (!result.is_sequence()) {
    return {.kind = result.kind == Object::Kind::boolean ? Value::Kind::boolean : Value::Kind::text,
            .text = spelling_of(result)};
  }
  Value list{.kind = Value::Kind::list};
  std::ranges::transform(result.items, std::back_inserter(list.items), to_value);
  return list;
}

void collect_names(const expr::Term& term, std::vector<std::string>& names) {
  if (term.kind == expr::Term::Kind::name && std::ranges::count(names, term.names[0]) == 0) {
    names.push_back(term.names[0]);
  }
  for (const expr::Term& part : term.parts) {
    collect_names(part, names);
  }
}

expr::NameResolver resolver_of(const Expression::Lookup& lookup) {
  return [&lookup](const std::string& name) {
    const Value* value = lookup(name);
    return value == nullptr ? Object{.kind = Object::Kind::absent} : to_operand(*value);
  };
}

/// NaN if it is no number, or cannot be computed.
double number_from(const expr::Term& term, const expr::NameResolver& resolve) {
  try {
    const Object result = expr::evaluate(term, expr::spec_dialect(), resolve);
    return result.is_number() ? real_of(result) : NAN;
  } catch (const expr::Fault&) {
    return NAN;
  }
}

bool is_ordering(expr::Operator op) {
  using enum expr::Operator;
  return op == less || op == less_or_equal || op == greater || op == greater_or_equal;
}

double excess_of(double left, expr::Operator op, double right) {
  using enum expr::Operator;
  if (left == right && (op == less || op == greater)) {
    return std::numeric_limits<double>::min();
  }
  return op == less || op == less_or_equal ? left - right : right - left;
}

void add_excesses(const expr::Term& term, const expr::NameResolver& resolve,
                  std::vector<double>& excesses) {
  if (term.kind == expr::Term::Kind::conjunction) {
    for (const expr::Term& part : term.parts) {
      add_excesses(part, resolve, excesses);
    }
  } else if (term.kind == expr::Term::Kind::comparison &&
             std::ranges::all_of(term.operators, is_ordering)) {
    for (std::size_t i = 0; i < term.operators.size(); ++i) {
      excesses.push_back(excess_of(number_from(term.parts[i], resolve), term.operators[i],
                                   number_from(term.parts[i + 1], resolve)));
    }
  } else if (const double truth = number_from(term, resolve); std::isnan(truth)) {
    excesses.push_back(truth);
  } else {
    excesses.push_back(truth == 0 ? 1 : -1);
  }
}

template <class Work>
auto with_position(const SourcePosition& where, std::string_view text, const Work& work) {
  try {
    return work();
  } catch (const expr::Fault& fault) {
    throw Error(where, "in " + in_quotes(text) + ", " + fault.what());
  }
}

}  // namespace

Expression::Expression(std::string_view text, SourcePosition where)
    : text_(text), where_(std::move(where)), root_(with_position(where_, text, [text] {
        return std::make_shared<expr::Term>(expr::parse(text, expr::spec_dialect()));
      })) {
  collect_names(*root_, names_);
}

std::optional<Value> Expression::evaluate(const Lookup& lookup) const {
  const Object result = compute(lookup);
  return result.is_absent() ? std::nullopt : std::optional(to_value(result));
}

bool Expression::holds(const Lookup& lookup) const {
  return is_truthy(compute(lookup));
}

std::vector<double> Expression::excesses(const Lookup& lookup) const {
  std::vector<double> found;
  add_excesses(*root_, resolver_of(lookup), found);
  return found;
}

Object Expression::compute(const Lookup& lookup) const {
  return with_position(where_, text_, [&] {
    return expr::evaluate(*root_, expr::spec_dialect(), resolver_of(lookup));
  });
}

}  // namespace sweepq

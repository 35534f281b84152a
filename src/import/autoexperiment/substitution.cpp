#include "import/autoexperiment/substitution.h"

#include <algorithm>

#include "base/text.h"
#include "base/utf8.h"
#include "expr/evaluator.h"
#include "expr/format_string.h"
#include "spec/input_limits.h"
#include "spec/template.h"

namespace sweepq::autoexperiment {
namespace {

using expr::FormatFault;
using expr::Object;

constexpr std::string_view expression_opener = "expr(";

bool is_expression(std::string_view text) {
  return text.starts_with(expression_opener) && text.ends_with(')');
}

bool has_braces(std::string_view text) {
  return text.find('{') != std::string_view::npos || text.find('}') != std::string_view::npos;
}

Error never_settles(const Variable& variable) {
  return {*variable.where,
          in_quotes(variable.name) + " never settles, since it depends on a cycle of {names}",
          "give one of them a value of its own"};
}

struct Formatted {
  /// If there is a fault, as far as it got.
  std::string text;
  std::optional<FormatFault> fault;

  /// The name that it lacks, unless the braces are plainly the shell's, as in `${HOME}` or
  /// `{0..9}`.
  const std::string* lacking_name() const {
    const bool lacks = fault && is_name(fault->unknown_name.value_or("")) && !text.ends_with('$');
    return lacks ? &*fault->unknown_name : nullptr;
  }
  const Variable* awaited(const JobVariables& job) const {
    return fault && fault->unknown_name ? job.find(*fault->unknown_name) : nullptr;
  }
};

/// An `expr` is hidden until it has been computed.
Formatted format_value(std::string_view text, const Variable& owner, const JobVariables& job) {
  const auto visible = [&job](std::string_view name) -> const Object* {
    const Variable* variable = job.find(name);
    return variable == nullptr || is_expression(variable->value.text) ? nullptr : &variable->value;
  };
  Formatted result;
  result.fault = expr::format_string(text, visible, [&](std::string_view piece) {
    result.text += piece;
    if (result.text.size() > most_value_bytes) {
      throw never_settles(owner);
    }
  });
  return result;
}

Error unknown_name(const SourcePosition& where, const std::string& name, const JobVariables& job,
                   std::string_view consequence) {
  const auto similar = nearest(name, job.names());
  return {where, "no variable is called " + in_quotes(name) + std::string(consequence),
          similar ? "did you mean " + in_quotes(*similar) + "?"
                  : "set it for every job, or double the braces that are meant for the shell"};
}

/// The variable whose name this one cannot get past, following those that wait in turn.
const Variable& root_of_wait(const Variable& variable, const JobVariables& job) {
  const Variable* root = &variable;
  for (std::size_t steps = 0; steps <= job.all.size(); ++steps) {
    const Variable* awaited = format_value(root->value.text, *root, job).awaited(job);
    if (awaited == nullptr) {
      return *root;
    }
    root = awaited;
  }
  throw never_settles(variable);
}

}  // namespace

// In passes, each of which sees the values as they stood at its start. The order shows in the
// results: `{{lr}}` loses one pair of braces in a pass, and is filled in by the next.
void Substitution::apply(JobVariables& job) {
  constexpr int most_passes = 64;
  std::vector<std::pair<Variable*, Object>> changes;
  for (int pass = 0; pass == 0 || !changes.empty(); ++pass) {
    if (pass == most_passes) {
      throw never_settles(*changes.front().first);
    }
    changes.clear();
    for (Variable& variable : job.all) {
      if (auto value = next_value(variable, job)) {
        changes.emplace_back(&variable, std::move(*value));
      }
    }
    for (auto& [variable, value] : changes) {
      variable->value = std::move(value);
    }
  }
  account_for_leftovers(job);
}

/// Nothing if it stays as it is. One fault leaves the whole of a value alone.
std::optional<Object> Substitution::next_value(const Variable& variable, const JobVariables& job) {
  const std::string& text = variable.value.text;
  if (!has_braces(text)) {
    return is_expression(text) ? std::optional(computed(text, variable)) : std::nullopt;
  }
  Formatted result = format_value(text, variable, job);
  if (result.fault || result.text == text) {
    const bool has_braces_of_its_own = result.fault && result.lacking_name() == nullptr;
    return is_expression(text) && has_braces_of_its_own && result.awaited(job) == nullptr
               ? std::optional(computed(text, variable))
               : std::nullopt;
  }
  if (is_expression(result.text) && !has_braces(result.text)) {
    return computed(result.text, variable);
  }
  return expr::make_str(std::move(result.text));
}

const Object& Substitution::computed(const std::string& text, const Variable& variable) {
  if (const auto known = computed_.find(text); known != computed_.end()) {
    return known->second;
  }
  try {
    const std::size_t start = expression_opener.size();
    Object value = expr::eval(std::string_view(text).substr(start, text.size() - start - 1));
    if (value.text.find('\0') != std::string::npos || !is_valid_utf8(value.text)) {
      throw expr::Fault("its value is not plain text");
    }
    return computed_[text] = std::move(value);
  } catch (const expr::Fault& fault) {
    throw Error(*variable.where, "cannot compute " + in_quotes(text) + ": " + fault.problem(),
                "correct it; text needs quotes, as in '{name}', and there is no `math`");
  }
}

// A top-level value often names what only some branches set, and the others never use it.
void Substitution::account_for_leftovers(JobVariables& job) {
  for (Variable& variable : job.all) {
    if (!has_braces(variable.value.text)) {
      continue;
    }
    const Variable& root = root_of_wait(variable, job);
    const Formatted result = format_value(root.value.text, root, job);
    const std::string* name = result.lacking_name();
    if (name != nullptr && is_expression(root.value.text)) {
      variable.fault = unknown_name(*root.where, *name, job, ", so this expr has no value");
    } else if (is_expression(root.value.text)) {
      throw never_settles(root);
    } else if (name != nullptr && warned_.insert(root.where).second) {
      const std::string consequence = ", so " + in_quotes(root.name) + " is left as it is";
      warnings_.emplace_back(unknown_name(*root.where, *name, job, consequence).what());
    }
  }
}

std::vector<std::string> fill_strictly(std::string_view text, SourcePosition where,
                                       const JobVariables& job) {
  const auto value_of = [&job](std::string_view name) -> const Object* {
    const Variable* variable = job.find(name);
    if (variable != nullptr && variable->fault) {
      throw Error(*variable->fault);
    }
    return variable == nullptr ? nullptr : &variable->value;
  };
  std::vector<std::string> pieces;
  const auto fault = expr::format_string(
      text, value_of, [&pieces](std::string_view piece) { pieces.emplace_back(piece); });
  if (!fault) {
    return pieces;
  }
  if (where.line > 0) {
    where.line += static_cast<int>(std::ranges::count(text.substr(0, fault->offset), '\n'));
  }
  if (fault->unknown_name) {
    throw unknown_name(where, *fault->unknown_name, job, "");
  }
  throw Error(where, fault->problem,
              "correct it, or double the braces that are meant for the shell");
}

}  // namespace sweepq::autoexperiment

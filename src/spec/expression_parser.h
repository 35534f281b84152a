#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "spec/operand.h"
#include "spec/operations.h"

namespace sweepq {

/// A node of an expression's tree. A run such as `a + b - c` is one node, so that the tree is no
/// deeper than its brackets.
struct Term {
  enum class Kind : std::uint8_t {
    constant,
    name,
    list,
    call,
    arithmetic,
    comparison,
    negation,
    conjunction,
    disjunction,
    conditional,  // Its parts are the value, the condition and the other value.
  };

  Kind kind = Kind::constant;
  std::vector<Term> parts;
  /// Those between the parts.
  std::vector<operations::Operator> operators;
  Operand constant;
  std::string name;
  const operations::Function* function = nullptr;
};

/// Throws an OperandFault for bad syntax.
Term parse_term(std::string_view text);

}  // namespace sweepq

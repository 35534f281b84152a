#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "spec/operand.h"

// The operators and functions of expressions. None is given an absent operand, and each may throw
// an OperandFault.

namespace sweepq::operations {

using Operator = Operand (*)(const Operand& left, const Operand& right);

Operand add(const Operand& left, const Operand& right);
Operand subtract(const Operand& left, const Operand& right);
Operand multiply(const Operand& left, const Operand& right);
Operand divide(const Operand& left, const Operand& right);
Operand floor_divide(const Operand& left, const Operand& right);
Operand modulo(const Operand& left, const Operand& right);
Operand power(const Operand& left, const Operand& right);
Operand item_at(const Operand& left, const Operand& right);

Operand equal(const Operand& left, const Operand& right);
Operand not_equal(const Operand& left, const Operand& right);
Operand less(const Operand& left, const Operand& right);
Operand less_or_equal(const Operand& left, const Operand& right);
Operand greater(const Operand& left, const Operand& right);
Operand greater_or_equal(const Operand& left, const Operand& right);
Operand is_in(const Operand& left, const Operand& right);
Operand is_not_in(const Operand& left, const Operand& right);

using Arguments = std::span<const Operand>;

struct Function {
  std::string_view name;
  std::size_t fewest_arguments;
  std::size_t most_arguments;
  Operand (*call)(Arguments arguments);
};

std::span<const Function> functions();

}  // namespace sweepq::operations

#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "spec/space.h"
#include "spec/value.h"

namespace sweepq {

/// Assembles one point at a time from what a sampler picks, in memory that it reuses.
class PointBuilder {
 public:
  explicit PointBuilder(const Space& space);
  PointBuilder(const PointBuilder&) = delete;
  PointBuilder& operator=(const PointBuilder&) = delete;

  /// Starts a point with the constants and the cells of one row, which is 0 if there are none.
  void start(std::size_t row);

  void set(const Parameter& parameter, const Value& value);
  void set_text(const Parameter& parameter, std::string_view text);
  void set_formula(const Parameter& parameter, const Expression& formula);
  /// Sets the label and the case's constants.
  void enter_case(const Parameter& parameter, const Case& chosen);

  /// Computes the expressions and writes the point. Returns false if it is excluded.
  bool finish(Params& params);

  std::size_t row() const { return row_; }

 private:
  struct Slot {
    enum class State : std::uint8_t { unset, known, to_compute, computing };

    State state = State::unset;
    Value value;
    const Expression* formula = nullptr;
  };

  void set_constants(const Group& group);
  const Value* value_in(std::size_t slot);
  void compute(std::size_t slot);
  Error cycle_through(std::size_t slot) const;

  const Space& space_;
  std::vector<Slot> slots_;
  std::size_t row_ = 0;
  /// The slots whose expressions are waiting for another's, outermost first.
  std::vector<std::size_t> waiting_;
  Expression::Lookup lookup_;
};

}  // namespace sweepq

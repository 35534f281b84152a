#pragma once

namespace sweepq {

/// Joins lambdas into one visitor for `std::visit`.
template <class... Cases>
struct Overloaded : Cases... {  // NOLINT(misc-multiple-inheritance): that is its purpose.
  using Cases::operator()...;
};

template <class... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

}  // namespace sweepq

#pragma once

#include <string>

#include "base/random.h"
#include "spec/distribution.h"

namespace sweepq {

/// One value, as the command will see it.
///
/// It has about six digits, which is easy to read. That also hides the last bits of `log` and
/// `exp`, in which maths libraries differ, so that a seed gives the same trials everywhere.
std::string draw(const Distribution& distribution, Random& random);

/// The same for a number that was picked in another way.
std::string spell_draw(const Distribution& distribution, double exact);

}  // namespace sweepq

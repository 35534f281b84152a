#pragma once

#include <string>
#include <vector>

#include "spec/definition.h"
#include "spec/document.h"
#include "spec/space.h"

namespace sweepq {

/// Reads a step's `params`, `rows`, `exclude` and `seeds`. `mentioned` holds the names that the
/// rest of the step uses, to which the CSV's headers are matched.
Space read_space(const Node& step, const Definition& definition, std::vector<std::string> mentioned,
                 std::vector<std::string>& warnings);

/// Reads a step's `search`, and checks that it can explore the space.
Search read_search(const Node& step, const Space& space);

/// The scalar that names the step's CSV file. Null if it has none.
const Node* rows_file(const Node& step);

/// What messages call that file: its path as the user would type it.
std::string rows_source(const Node& file);

}  // namespace sweepq

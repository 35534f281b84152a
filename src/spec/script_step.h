#pragma once

#include <string>
#include <vector>

#include "spec/definition.h"
#include "spec/experiment.h"

// Steps that submit the user's own sbatch scripts, which run with no supervisor.

namespace sweepq {

/// Completes the recipe of a step that has a `template`. Its target has been read.
void read_template(const Definition& definition, Step& step, std::vector<std::string>& warnings);

/// Refuses placeholders whose values only a supervisor would know. Its names have been bound.
void refuse_placeholders_of_the_node(const Step& step);

/// The same as `read_template`, for a definition with a list of jobs.
void read_job_list(const Definition& definition, Step& step, std::vector<std::string>& warnings);

}  // namespace sweepq

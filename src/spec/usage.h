#pragma once

#include <string>
#include <vector>

#include "spec/document.h"
#include "spec/experiment.h"

// Ties the names that a step uses to the parameters that it has.

namespace sweepq {

/// Every name in the step's placeholders, resources and `omit_args`, and those that go into its
/// config.
std::vector<std::string> mentioned_names(const Step& step, const Node& document);

/// Those of them that stand nowhere but in words of the command such as `runs/{lr}`.
Arguments::Names names_only_in_longer_words(const Step& step, const Node& document);

/// Those of them that stand nowhere but in the command, less the labels of cases.
Arguments::Names names_only_in_command(const Step& step, const Node& document);

/// Gives a command that came after `--` its `{args}`, unless it passes parameters by itself.
void add_implied_args(Step& step, const Node& document);

/// Refuses unknown names and axes that nothing uses, and completes the step's recipe.
void bind_names(Step& step, const Node& document, std::vector<std::string>& warnings);

}  // namespace sweepq

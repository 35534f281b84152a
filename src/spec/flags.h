#pragma once

#include <string>
#include <string_view>

#include "spec/definition.h"
#include "spec/document.h"

namespace sweepq {

/// Refuses text that JSON or an argument list could not carry.
void check_flag_text(std::string_view text, const std::string& flag);

/// The member of `params` that `-p name=...` stands for.
Node parse_param_flag(std::string_view flag);

/// Lays the flags over a document's keys. What a flag sets has the flag's name for its position.
void apply_flags(Node& document, const SpecFlags& flags);
void apply_flags_to_step(Node& step, const SpecFlags& flags);

}  // namespace sweepq

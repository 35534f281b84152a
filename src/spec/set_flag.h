#pragma once

#include <span>
#include <string>
#include <string_view>

#include "spec/document.h"

// `--set KEY=VALUE`, where KEY is the dotted path of a key in an experiment's file.

namespace sweepq {

/// YAML if it is in brackets or quotes, and else the text as it stands.
Node parse_flag_value(std::string_view text, const SourcePosition& where);

/// The first part of its key.
std::string_view top_key_of_setting(std::string_view flag);

/// Whether it is `target.KEY=...` or `targets.NAME.KEY=...`, and so is not for the document.
bool is_target_setting(std::string_view flag);

void apply_setting(Node& map, std::string_view flag);

/// A map of the settings that are for targets. Empty if there are none.
Node target_overrides_in(std::span<const std::string> flags);

}  // namespace sweepq

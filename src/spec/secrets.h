#pragma once

#include <map>
#include <string>
#include <string_view>

#include "base/files.h"
#include "base/variables.h"
#include "spec/document.h"

// A target's settings are stored and printed, so they only name a secret: `${SWEEPQ_SECRET_NAME}`.
// Its value is one of the submitter's variables, which are kept in a private file. Shell lines get
// it from the shell, and other settings have it filled in when work is about to be done.

namespace sweepq {

inline constexpr std::string_view secret_prefix = "SWEEPQ_SECRET_";
inline constexpr std::string_view secret_file_name = ".secret.yml";

/// Adds a variable for each `NAME: value` in the file, if there is one. Those already set win.
void load_secrets(const Path& file, Variables& variables);

/// The variables of the secrets that a setting names, each with a place that does.
std::map<std::string, SourcePosition> secrets_named_in(const Node& setting);

/// Throws if the target names one where it could not stay secret, or would not be filled in.
void check_secret_uses(const Node& target);

/// Throws if one that the target names has no value.
void require_secrets(const Node& target, const Variables& variables);

/// Fills in those that have a value.
std::string reveal(std::string text, const Variables& variables);

/// The same for a target, but for its shell lines and for the names of its hosts, which are shown.
Node reveal(Node target, const Variables& variables);

/// Puts names in place of values, in what another program has said.
std::string conceal(std::string text, const Variables& variables);

/// Leaves out the secrets, but for those that `user` names.
Variables without_secrets(const Variables& variables, std::string_view user = {});

}  // namespace sweepq

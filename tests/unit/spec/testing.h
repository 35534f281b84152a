#pragma once

#include <ostream>
#include <string>
#include <string_view>
#include <vector>

#include <gmock/gmock.h>

#include "base/testing.h"
#include "spec/experiment.h"
#include "spec/flags.h"
#include "spec/invocation.h"
#include "spec/yaml.h"

namespace sweepq {

/// As if read from `s.yaml`, with `rows` as the text of `r.csv`.
inline Definition definition_of(std::string_view yaml, std::string_view rows = "") {
  return {.document = parse_yaml(yaml, "s.yaml"),
          .attachments = {{"r.csv", std::string(rows)}},
          .file = "s.yaml",
          .folder = "."};
}

inline Definition definition_of(const SpecFlags& flags) {
  Definition definition{.folder = ".", .only = flags.only, .implies_args = true};
  apply_flags(definition.document, flags);
  return definition;
}

inline Step step_of(std::string_view yaml, std::string_view rows = "") {
  return read_experiment(definition_of(yaml, rows)).step;
}

/// From `name=value` texts.
inline Params params_of(const std::vector<std::string>& settings) {
  Params params;
  for (const std::string& setting : settings) {
    const std::size_t equals = setting.find('=');
    params.push_back({setting.substr(0, equals), parse_value(setting.substr(equals + 1))});
  }
  return params;
}

inline Bindings first_attempt() {
  return {.attempt = {TrialId{0xABC}, 1}, .trial_dir = "/p/t", .folder = "/p", .home = "/home/me"};
}

/// Input, and what it should give or what its error should say.
struct Example {
  std::string input;
  std::string expected;
};

}  // namespace sweepq

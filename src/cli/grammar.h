#pragma once

#include <memory>

#include <CLI/CLI.hpp>

#include "cli/verbs.h"

namespace sweepq {

/// The verbs and their flags, with the options that parsing fills in.
class Grammar {
 public:
  virtual ~Grammar() = default;

  virtual CLI::App& app() = 0;

  /// For the words that no flag takes: a command after `--`, and filters after the file.
  virtual SpecFlags& spec_flags() = 0;

  /// Once `app` has parsed the arguments.
  virtual ExitStatus run(const CLI::App& verb) = 0;
};

std::unique_ptr<Grammar> make_grammar();

}  // namespace sweepq

#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "spec/base_config/outline.h"
#include "spec/definition.h"
#include "spec/space.h"

namespace sweepq {

/// The file that a step's `config` names, as it was at the `run`. Each trial gets a copy with its
/// values written in.
class BaseConfig {
 public:
  using Names = std::set<std::string, std::less<>>;

  BaseConfig(const Definition& definition, const Space& space);

  /// As the document spells it.
  const std::string& file() const { return file_; }
  const std::string& text() const { return outline_.text; }
  const std::string& hash() const { return hash_; }
  const SourcePosition& where() const { return where_; }

  /// The parameters that it has keys for.
  const Names& written() const { return written_; }

  /// In a folder of its own, since many scripts save a `config.yaml` or `config.json` themselves.
  Path copy_in(const Path& trial_dir) const;

  /// The text of a trial's copy. `quoted` is as for `to_literal`. With the definition's `folder`,
  /// the files that it includes from beside itself get absolute paths.
  std::string fill(const Params& params, const Names& quoted, const Path& folder = {}) const;

  /// The key that the name may have been meant for.
  std::optional<std::string> nearest_key(const std::string& name) const;

 private:
  void note_values_of(const std::string& name, const Parameter& parameter);
  void make_includes_absolute(Params& values, const Path& folder) const;
  void pass_on_to_aliases(Params& values) const;
  bool holds(const std::string& outer, const std::string& inner) const;
  std::optional<std::string> first_key_in(const std::string& name) const;
  ReplacedValue value_at(const std::string& name) const;
  std::string text_for(const Param& param, const Names& quoted) const;

  std::string file_;
  SourcePosition where_;
  Syntax syntax_;
  ConfigOutline outline_;
  std::string hash_;
  Names written_;
  /// The keys that may name another config, as `_base_` does.
  std::vector<std::string> includes_;
  /// By key, those that have their values from it.
  std::map<std::string, std::vector<std::string>> aliases_;
};

/// Throws unless the node names one file of a syntax that we know.
Syntax syntax_of_config(const Node& file);

}  // namespace sweepq

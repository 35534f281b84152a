#pragma once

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

  BaseConfig(const Definition& definition, const Space& space, std::vector<std::string>& warnings);

  /// As the document spells it.
  const std::string& file() const { return file_; }
  const std::string& text() const { return outline_.text; }
  const std::string& hash() const { return hash_; }
  const SourcePosition& where() const { return where_; }

  /// The parameters that it has keys for.
  const Names& written() const { return written_; }

  /// In a folder of its own, since many scripts save a `config.yaml` or `config.json` themselves.
  Path copy_in(const Path& trial_dir) const;

  /// The text of a trial's copy. `quoted` is as for `to_literal`.
  std::string fill(const Params& params, const Names& quoted) const;

  /// The key that the name may have been meant for.
  std::optional<std::string> nearest_key(const std::string& name) const;

 private:
  void warn_of_aliases(std::vector<std::string>& warnings) const;
  ReplacedValue value_at(const std::string& name) const;
  std::string text_for(const Param& param, const Names& quoted) const;

  std::string file_;
  SourcePosition where_;
  Syntax syntax_;
  ConfigOutline outline_;
  std::string hash_;
  Names written_;
};

/// Throws unless the node names one file of a syntax that we know.
Syntax syntax_of_config(const Node& file);

}  // namespace sweepq

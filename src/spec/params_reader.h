#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "spec/document.h"
#include "spec/space.h"

namespace sweepq {

/// Reads `params`, with the cases inside it.
class ParamsReader {
 public:
  /// `names` may already hold columns. New names are added to it as they appear.
  ParamsReader(std::vector<std::string>& names, std::vector<std::string>& warnings)
      : names_(names), column_count_(names.size()), warnings_(warnings) {}

  Group read(const Node& params);

 private:
  /// Where each name that is more than a default is set.
  using Claims = std::map<std::size_t, SourcePosition>;

  Group read_group(const Node& params, Claims& claims);
  void read_domain(const Node& node, Parameter& parameter, Claims& claims);
  Cases read_cases(const Node& node, Claims& claims);
  Choices read_choices(const Node& list, const Node* weights);
  Constant read_constant(const Node& node);
  std::size_t slot_for(const Node& member);
  void add_claims(Claims& claims, const Claims& more) const;

  std::vector<std::string>& names_;
  std::size_t column_count_;
  std::vector<std::string>& warnings_;
};

/// Refuses a name that a placeholder needs for something else.
void check_not_reserved(const std::string& name, const SourcePosition& where);

}  // namespace sweepq

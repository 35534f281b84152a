#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "spec/document.h"
#include "spec/expression.h"
#include "spec/resources.h"
#include "spec/template.h"
#include "spec/value.h"

namespace sweepq {

/// One entry of `resources`, which may depend on a trial's values.
struct ResourceRequest {
  enum class Kind : std::uint8_t { gpus, gpu_memory, gpu_type, cpus, memory, nodes, pool, time };

  Kind kind = Kind::gpus;
  /// Its key, which for a pool is the pool's name.
  std::string key;
  std::variant<Template, Expression> amount;

  const SourcePosition& where() const;
  /// The parameters that it reads.
  std::vector<std::string> names() const;
};

struct ResourceSpec {
  /// What is the same for all trials, worked out once.
  Resources fixed;
  std::vector<ResourceRequest> varying;

  Resources for_trial(const Params& params) const;
};

ResourceSpec read_resources(const Node& node);

}  // namespace sweepq

#pragma once

#include "spec/built_ins.h"
#include "spec/experiment.h"
#include "spec/invocation.h"
#include "spec/template.h"
#include "spec/value.h"

namespace sweepq {

/// What each placeholder stands for in one attempt. It is a `Resolver`.
class TrialScope {
 public:
  TrialScope(const Step& step, const Params& params, const Bindings& bindings)
      : step_(step), params_(params), bindings_(bindings) {}

  Words operator()(const Placeholder& placeholder, const SourcePosition& where) const;

  bool is_param(const Placeholder& placeholder) const;

 private:
  Words borrowed(const Placeholder& placeholder, const SourcePosition& where) const;
  Value folders_of(const Value& trials) const;
  double remaining() const;
  Words args(std::string_view style) const;
  std::string text_of(BuiltIn built_in) const;
  int gpu_count() const;

  const Step& step_;
  const Params& params_;
  const Bindings& bindings_;
};

}  // namespace sweepq

#pragma once

#include <map>
#include <set>
#include <span>
#include <string>

#include "policy/speed_table.h"

namespace sweepq::policy {

/// Named measurements of one kind of trial.
using Readings = std::map<std::string, double>;

/// Which kinds of a family may be taken for one, as far as some measurement goes.
///
/// A parameter makes no difference if there are kinds that differ in it alone, and nearly all that
/// do have measured the same. The few that have not stay kinds of their own.
class Pooling {
 public:
  using Read = Readings (*)(const KindRecord&);

  Pooling() = default;
  Pooling(std::span<const KindRecord* const> family, Read read);

  /// The kind without the parameters that make no difference.
  TrialKind pool_of(TrialKind kind) const;

 private:
  void test(const std::string& param, std::span<const KindRecord* const> family, Read read);

  std::set<std::string> harmless_;
  std::set<TrialKind> odd_ones_;
};

}  // namespace sweepq::policy

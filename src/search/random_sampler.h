#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <unordered_set>
#include <utility>
#include <vector>

#include "base/random.h"
#include "search/point_builder.h"
#include "search/sampler.h"
#include "spec/space.h"

namespace sweepq {

/// Draws points until one is new. The sequence depends on the seed, and not on how many points are
/// wanted, nor on the order in which parameters, values or cases are written.
class RandomSampler : public Sampler {
 public:
  RandomSampler(const Space& space, const Search& search, PointBuilder& builder);

  bool next(Params& point) override;

 private:
  /// The alternatives of a parameter, sorted by their spelling.
  struct Lottery {
    std::vector<std::size_t> indices;
    std::vector<double> summed_weights;

    std::size_t draw(Random& random) const;
  };

  void add_lottery(const Parameter& parameter);
  void draw_group(const Group& group);
  bool should_keep_drawing() const;
  void list_remaining_points();

  const Space& space_;
  const Search& search_;
  PointBuilder& builder_;
  /// One for each name, so that no parameter's draws depend on the place of another.
  std::vector<Random> streams_;
  Random row_stream_;
  std::map<const Parameter*, Lottery> lotteries_;

  std::unordered_set<std::uint64_t> seen_;
  std::uint64_t repeats_ = 0;
  std::uint64_t exclusions_ = 0;
  /// Once new points are hard to hit: the rest of a finite space, as sort keys and grid indices.
  std::optional<std::vector<std::pair<std::uint64_t, std::uint64_t>>> remaining_;
};

}  // namespace sweepq

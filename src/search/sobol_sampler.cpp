#include "search/sobol_sampler.h"

#include <algorithm>
#include <boost/random/sobol.hpp>
#include <vector>

#include "base/random.h"
#include "spec/identity.h"

namespace sweepq {
namespace {

constexpr unsigned bits = 32;

/// Owen's scrambling: whether a bit is flipped depends on the bits above it. That keeps each
/// halving of the axis as evenly filled as it was.
double scramble(std::uint64_t digits, std::uint64_t key) {
  std::uint64_t flips = 0;
  for (unsigned depth = 0; depth < bits; ++depth) {
    const std::uint64_t branch = (std::uint64_t{1} << depth) | (digits >> (bits - depth));
    flips = (flips << 1U) | (Random(key ^ branch).next() & 1U);
  }
  return (static_cast<double>(digits ^ flips) + 0.5) * 0x1p-32;
}

}  // namespace

/// With Joe and Kuo's direction numbers. Dimensions beyond their thousands use them again.
class SobolSampler::Sequence {
 public:
  Sequence(std::size_t dimensions, std::uint64_t seed)
      : digits_(std::clamp<std::size_t>(dimensions, 1, Table::max_dimension)),
        engine_(digits_.size()) {
    Random random(seed);
    for (std::size_t i = 0; i < dimensions; ++i) {
      keys_.push_back(random.next());
    }
  }

  /// Starts at the origin, which Boost leaves out, though the first 2^k points need it to be even.
  std::vector<double> next() {
    std::vector<double> shares(keys_.size());
    for (std::size_t i = 0; i < keys_.size(); ++i) {
      shares[i] = scramble(digits_[i % digits_.size()], keys_[i]);
    }
    std::ranges::generate(digits_, [this] { return engine_(); });
    return shares;
  }

 private:
  using Table = boost::random::default_sobol_table;

  std::vector<std::uint32_t> digits_;
  boost::random::sobol_engine<std::uint32_t, bits> engine_;
  std::vector<std::uint64_t> keys_;
};

SobolSampler::SobolSampler(const Space& space, const Search& search, PointBuilder& builder)
    : space_(space),
      search_(search),
      builder_(builder),
      axes_(space),
      sequence_(std::make_unique<Sequence>(axes_.size(), search.seed)) {}

SobolSampler::~SobolSampler() = default;

bool SobolSampler::next(Params& point) {
  constexpr int most_misses = 256;
  Random unused(0);  // No coordinate is missing, so nothing is drawn.
  for (int misses = 0; !mopper_ && misses < most_misses; ++misses) {
    Coordinates coordinates = sequence_->next();
    for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
      coordinates[axis] = axes_[axis].quantile(coordinates[axis]);
    }
    axes_.settle(coordinates, unused);
    if (axes_.build(coordinates, builder_, point) && seen_.insert(hash_params(point)).second) {
      return true;
    }
  }
  if (!mopper_) {
    mopper_.emplace(space_, search_, builder_);
  }
  while (mopper_->next(point)) {
    if (!seen_.contains(hash_params(point))) {
      return true;
    }
  }
  return false;
}

}  // namespace sweepq

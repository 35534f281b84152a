#include "runner/printed/pattern_search.h"

#include <algorithm>
#include <array>

#include <re2/re2.h>

#include "base/text.h"
#include "runner/printed/numbers.h"

namespace sweepq {

PatternSearch::PatternSearch(const std::vector<MetricFinder>& finders) {
  for (std::size_t index = 0; index < finders.size(); ++index) {
    if (finders[index].pattern() != nullptr) {
      searches_.push_back({.finder = finders[index], .index = index});
    }
  }
}

void PatternSearch::start(std::string_view lines) {
  lines_ = lines;
  for (Search& search : searches_) {
    advance(search, 0);
  }
  find_next();
}

std::optional<PrintedValue> PatternSearch::take() {
  Search& search = *std::ranges::find(searches_, next_, &Search::match_start);
  const std::optional<double> value = leading_number(trim(search.group));
  advance(search, std::max(search.match_end, search.match_start + 1));
  find_next();
  if (!value) {
    return std::nullopt;
  }
  return PrintedValue{search.finder.name(), *value, search.index, Fit::exact};
}

void PatternSearch::advance(Search& search, std::size_t from) {
  std::array<re2::StringPiece, 2> groups;
  search.match_start = lines_.size();
  if (from < lines_.size() &&
      search.finder.pattern()->Match({lines_.data(), lines_.size()}, from, lines_.size(),
                                     RE2::UNANCHORED, groups.data(), 2)) {
    search.match_start = static_cast<std::size_t>(groups[0].data() - lines_.data());
    search.match_end = search.match_start + groups[0].size();
    search.group = {groups[1].data(), groups[1].size()};
  }
}

void PatternSearch::find_next() {
  next_ = lines_.size();
  for (const Search& search : searches_) {
    next_ = std::min(next_, search.match_start);
  }
}

}  // namespace sweepq

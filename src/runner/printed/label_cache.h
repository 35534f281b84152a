#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "runner/metric_text.h"
#include "runner/printed/labels.h"

namespace sweepq {

/// Words that hold for several values, such as `Test set`. `LabelCache` has each once. Null is
/// none.
using Heading = const std::string*;

/// A label under a heading, with the finders that want its number.
struct KnownLabel {
  struct Match {
    /// All but the value. A finder's series lasts as long as the cache.
    PrintedValue printed;
    /// The label has no word but the asked name.
    bool is_bare = false;
  };

  std::string text;
  Heading heading_before = nullptr;
  bool is_running = false;

  Label label;
  Heading heading_after = nullptr;
  std::string full_name;
  std::vector<Match> matches;
  /// The label that came after it last time, which will probably come again.
  mutable const KnownLabel* next = nullptr;
};

/// Remembers what each label means. What it gives is valid until `clear`.
class LabelCache {
 public:
  LabelCache(std::vector<MetricFinder> finders, bool wants_all);

  /// `is_running` says that the number is a running mean within a loop, which is a series of its
  /// own.
  const KnownLabel& find(std::string_view text, Heading heading, bool is_running);
  Heading heading(std::string_view words);

  /// It must then be cleared before it has learned a few hundred more.
  bool is_full() const { return count_ >= most_labels || headings_.size() >= most_labels; }
  void clear();

 private:
  static constexpr std::size_t most_labels = 512;

  KnownLabel& learn(std::string_view text, Heading heading, bool is_running);
  void match(KnownLabel& known);
  void match_finder(KnownLabel& known, std::size_t finder);
  std::string_view first_spelling(std::size_t finder, NameMatch match, std::string_view name);

  std::vector<MetricFinder> finders_;
  bool wants_all_;
  /// A hash table, whose labels are the first `count_` of `labels_`. The others are kept for reuse.
  std::vector<KnownLabel*> slots_;
  std::deque<KnownLabel> labels_;
  std::size_t count_ = 0;
  /// The labels then have words that differ from line to line, such as the names of files.
  bool has_been_full_ = false;
  std::set<std::string, std::less<>> headings_;
  /// The first name of each series, by finder, fit and qualifiers.
  std::map<std::tuple<std::size_t, Fit, std::string>, std::string> spellings_;
};

}  // namespace sweepq

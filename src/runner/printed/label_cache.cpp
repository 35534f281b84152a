#include "runner/printed/label_cache.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/utf8.h"
#include "runner/printed/words.h"

namespace sweepq {
namespace {

constexpr unsigned label_slot_bits = 11;
constexpr std::size_t longest_label = 1024;
constexpr std::size_t most_spellings = 256;

std::size_t first_slot_of(std::string_view text, Heading heading) {
  constexpr std::uint64_t golden_ratio = 0x9E37'79B9'7F4A'7C15;
  auto hash = static_cast<std::uint64_t>(std::bit_cast<std::uintptr_t>(heading));
  std::uint64_t piece = 0;
  for (; text.size() >= sizeof piece; text.remove_prefix(sizeof piece)) {
    std::memcpy(&piece, text.data(), sizeof piece);
    hash = std::rotl((hash ^ piece) * golden_ratio, 29);
  }
  for (const char c : text) {
    piece = (piece << 8U) | static_cast<unsigned char>(c);
  }
  return ((hash ^ piece) * golden_ratio) >> (64 - label_slot_bits);
}

/// For a name with signs that usually end one, such as `loss, total`.
bool ends_with_whole_name(std::string_view body, std::string_view name) {
  const char before = byte_at(body, body.size() - name.size() - 1);
  return body.ends_with(name) && !is_word_character(before) && !is_one_of(before, "/-@");
}

bool recalls_best(std::string_view heading) {
  return heading == "best" || heading.starts_with("best ");
}

bool is_counter_word(std::string_view word) {
  const WordKind kind = kind_of_word(word);
  return kind == WordKind::epoch || kind == WordKind::step;
}

/// With `acc` and `val acc` both asked for, the first means a plain `acc` if there is one.
void leave_to_fuller_names(std::vector<KnownLabel::Match>& matches) {
  const auto is_whole = [](const KnownLabel::Match& match) {
    return is_very_name(match.printed.fit);
  };
  if (std::ranges::any_of(matches, is_whole)) {
    for (KnownLabel::Match& match : matches) {
      Fit& fit = match.printed.fit;
      fit = is_whole(match) ? fit : std::min(fit, Fit::qualified_evaluation);
      match.printed.is_best = false;
    }
  }
}

}  // namespace

LabelCache::LabelCache(std::vector<MetricFinder> finders, bool wants_all)
    : finders_(std::move(finders)),
      wants_all_(wants_all),
      slots_(std::size_t{1} << label_slot_bits) {}

const KnownLabel& LabelCache::find(std::string_view text, Heading heading, bool is_running) {
  text.remove_prefix(text.size() - std::min(text.size(), longest_label));
  if (has_been_full_) {
    text = without_idle_start(text);
  }
  for (std::size_t slot = first_slot_of(text, heading);; ++slot) {
    KnownLabel*& known = slots_[slot % (std::size_t{1} << label_slot_bits)];
    if (known == nullptr) {
      known = &learn(text, heading, is_running);
      return *known;
    }
    if (known->heading_before == heading && known->is_running == is_running &&
        known->text == text) {
      return *known;
    }
  }
}

Heading LabelCache::heading(std::string_view words) {
  if (words.empty()) {
    return nullptr;
  }
  const auto known = headings_.find(words);
  return known != headings_.end() ? &*known : &*headings_.emplace(words).first;
}

void LabelCache::clear() {
  std::ranges::fill(slots_, nullptr);
  headings_.clear();
  count_ = 0;
  has_been_full_ = true;
}

KnownLabel& LabelCache::learn(std::string_view text, Heading heading, bool is_running) {
  KnownLabel& known = count_ < labels_.size() ? labels_[count_] : labels_.emplace_back();
  ++count_;
  known.text = text;
  known.heading_before = heading;
  known.is_running = is_running;
  known.next = nullptr;
  known.label = parse_label(known.text);
  const Label& label = known.label;
  known.heading_after = label.heading ? this->heading(*label.heading) : heading;
  const bool is_of_best = label.recalls_best || (heading != nullptr && recalls_best(*heading));
  if (is_of_best && (known.heading_after == nullptr || !recalls_best(*known.heading_after))) {
    known.heading_after =
        this->heading(known.heading_after == nullptr ? "best" : "best " + *known.heading_after);
  }

  known.full_name.clear();
  const bool names_best = label.looks_back && equals_ignoring_case(label.name.substr(0, 4), "best");
  if (known.heading_after != nullptr && label.counter == Label::Counter::none &&
      (is_of_best ? !names_best : !label.names_split)) {
    known.full_name.append(label.names_split ? "best" : *known.heading_after).append(": ");
  }
  known.full_name.append(is_running ? "running " : "").append(label.name);
  known.matches.clear();
  if (label.link != Label::Link::none) {
    match(known);
  }
  return known;
}

void LabelCache::match(KnownLabel& known) {
  const Label& label = known.label;
  if (std::ranges::any_of(known.full_name, [](char c) { return c < ' ' || c > '~'; })) {
    known.full_name = printable(known.full_name);
  }
  if (wants_all_ && !label.name.empty()) {
    known.matches.push_back({{.series = known.full_name}, true});
  }
  for (std::size_t finder = 0; finder < finders_.size(); ++finder) {
    if (finders_[finder].pattern() == nullptr) {
      match_finder(known, finder);
    }
  }
  leave_to_fuller_names(known.matches);
}

void LabelCache::match_finder(KnownLabel& known, std::size_t finder) {
  const Label& label = known.label;
  const std::string& asked = finders_[finder].name();
  // `Train Epoch 3` and `epoch: 3` count the same thing.
  const bool is_same_counter =
      label.counter != Label::Counter::none &&
      equals_ignoring_case(asked, label.name.substr(label.name.rfind(' ') + 1));
  if (is_same_counter || asked == label.outer_name ||
      (asked.size() > label.name.size() && ends_with_whole_name(label.body, asked))) {
    known.matches.push_back({{.series = asked, .finder = finder}, true});
    return;
  }
  NameMatch found = label.name.empty() ? NameMatch{} : match_name(asked, known.full_name);
  if (found.fit != Fit::none) {
    const bool is_best = found.qualifiers == "best" && !is_counter_word(asked);
    const Fit fit = found.fit;
    const std::string_view series =
        fit == Fit::exact ? asked : first_spelling(finder, std::move(found), known.full_name);
    if (fit < Fit::respelled && series == asked) {
      return;  // There are too many series to keep it apart from that of the very name.
    }
    known.matches.push_back({{series, 0, finder, fit, is_best}, label.name.size() <= asked.size()});
  }
}

std::string_view LabelCache::first_spelling(std::size_t finder, NameMatch match,
                                            std::string_view name) {
  std::tuple key(finder, match.fit, std::move(match.qualifiers));
  if (const auto known = spellings_.find(key); known != spellings_.end()) {
    return known->second;
  }
  return spellings_.size() < most_spellings ? spellings_.emplace(std::move(key), name).first->second
                                            : finders_[finder].name();
}

}  // namespace sweepq

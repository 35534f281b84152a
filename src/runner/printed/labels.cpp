#include "runner/printed/labels.h"

#include <algorithm>
#include <charconv>

#include "runner/printed/words.h"

namespace sweepq {
namespace {

constexpr std::size_t longest_printed_name = 100;

bool drop_blanks(std::string_view& text) {
  const std::size_t size = text.size();
  while (!text.empty() && is_blank_byte(text.back())) {
    text.remove_suffix(1);
  }
  return text.size() < size;
}

/// The endings are known to the compiler, which makes this a few comparisons of bytes.
template <std::size_t... Sizes>
inline bool drop_ending(std::string_view& text,
                        const char (&... endings)[Sizes]) {  // NOLINT(*-c-arrays)
  const char last = byte_at(text, text.size() - 1);
  const auto drop = [&text](std::string_view ending) {
    const bool is_there = text.ends_with(ending);
    text.remove_suffix(is_there ? ending.size() : 0);
    return is_there;
  };
  return ((last == endings[Sizes - 2] && drop({endings, Sizes - 1})) || ...);
}

std::string_view last_word_of(std::string_view text) {
  std::size_t start = text.size();
  while (start > 0 && (is_word_character(text[start - 1]) || is_one_of(text[start - 1], "./-"))) {
    --start;
  }
  return text.substr(start);
}

bool ends_ignoring_case(std::string_view text, std::string_view ending) {
  return text.size() >= ending.size() &&
         equals_ignoring_case(text.substr(text.size() - ending.size()), ending);
}

/// Removes `tensor(`, `np.float32(` or the like.
bool drop_wrapper(std::string_view& text) {
  if (!text.ends_with('(')) {
    return false;
  }
  const std::string_view word = last_word_of(text.substr(0, text.size() - 1));
  const std::string_view type = word.substr(0, word.find_last_not_of("0123456789") + 1);
  for (const std::string_view known : {"tensor", "array", "float", "decimal", "np.int"}) {
    if (ends_ignoring_case(type, known)) {
      text.remove_suffix(word.size() + 1);
      return true;
    }
  }
  return false;
}

/// Removes what stands between the link and the number. Says whether a blank is among it.
bool drop_openers(std::string_view& text, Label& label) {
  if (drop_ending(text, "numpy=")) {  // `<tf.Tensor: shape=(), dtype=float32, numpy=0.5>`
    text = text.substr(0, text.rfind("<tf."));
  }
  bool has_blank = false;
  while (true) {
    has_blank = drop_blanks(text) || has_blank;
    if (!drop_wrapper(text) && !drop_ending(text, "'", "\"", "$", "#", "**", "~")) {
      if (!drop_ending(text, "[", "(")) {
        return has_blank;
      }
      label.opens_list = true;
    }
  }
}

bool drop_borders(std::string_view& text) {
  const auto drop_border = [&text] { return drop_ending(text, "|", "│", "┃", "║"); };
  if (!drop_border()) {
    return false;
  }
  drop_blanks(text);
  // An arrow says which way is better, perhaps in a cell of its own.
  if (drop_ending(text, "↑", "↓")) {
    drop_blanks(text);
    drop_border();
  }
  return true;
}

/// Removes the link from the end of `text`.
Label::Link take_link(std::string_view& text, bool has_blank) {
  if (drop_ending(text, "=>", "->", "→", "≈", ":=", ":", "：")) {
    while (drop_ending(text, "-", "=", ":")) {
    }
    return Label::Link::colon;
  }
  if (drop_ending(text, "=")) {
    return Label::Link::equals;
  }
  if (text.ends_with("',") && text.substr(0, text.rfind('\'', text.size() - 3)).ends_with('(')) {
    text.remove_suffix(1);  // `('loss', 0.5)`
    return Label::Link::colon;
  }
  if (drop_borders(text)) {
    return Label::Link::border;
  }
  if (has_blank) {
    drop_ending(text, " -");
    return Label::Link::blank;
  }
  drop_ending(text, "-", "_");
  return Label::Link::none;
}

/// Takes `is` and `of` for the link, and leaves the text before it.
void take_linking_word(std::string_view& text, Label& label) {
  const std::string_view word = last_word_of(text);
  const bool is_verb = kind_of_word(word) == WordKind::verb;
  if (is_verb || (label.link == Label::Link::blank && word == "of")) {
    label.link = is_verb ? Label::Link::colon : Label::Link::of;
    text.remove_suffix(word.size());
    drop_blanks(text);
  }
}

/// Where a last `(ms)` or `[%]` starts, or else the text's size.
std::size_t start_of_remark(std::string_view text) {
  if (!text.ends_with(')') && !text.ends_with(']')) {
    return text.size();
  }
  const std::size_t start = text.find_last_of("([,:=|");
  if (start == std::string_view::npos || !is_one_of(text[start], "([") ||
      start + 2 == text.size()) {
    return text.size();
  }
  return byte_at(text, start - 1) == ' ' ? start - 1 : start;
}

std::optional<int> rank_in_word(std::string_view word) {
  constexpr std::string_view prefix = "rank";
  int rank = 0;
  if (word.size() <= prefix.size() || !is_digit(word[prefix.size()]) ||
      !equals_ignoring_case(word.substr(0, prefix.size()), prefix) ||
      std::from_chars(word.begin() + prefix.size(), word.end(), rank).ptr != word.end()) {
    return std::nullopt;
  }
  return rank;
}

/// Such as `Namespace`, `cfg`, `TrainingArguments` or `model_config`.
bool names_settings(std::string_view word) {
  std::size_t start = word.size() - 1;
  while (start > 0 && word[start] >= 'a' && is_ascii_letter(word[start - 1])) {
    --start;
  }
  return kind_of_word(word.substr(start)) == WordKind::settings;
}

/// Its full stop does not end a name: `Max. acc`.
bool is_abbreviation(std::string_view word) {
  return std::ranges::any_of(std::array{"max", "min", "std", "adj"}, [word](const char* known) {
    return equals_ignoring_case(word, known);
  });
}

/// For the text before a name, such as `loss and ` or `precision, `.
bool ends_with_item_of_list(std::string_view text) {
  if (!drop_ending(text, ", ", " and ", " / ") || last_word_of(text).empty()) {
    return false;
  }
  text.remove_suffix(last_word_of(text).size());
  return !drop_ending(text, "=", ": ");  // That word would be a value.
}

/// For a phrase that starts with `best`, and that a name follows.
bool says_only_best(std::string_view phrase) {
  static constexpr std::array rests{"", " so far", " metric", " metrics", " result", " results"};
  phrase = phrase.substr(0, phrase.find_first_of(":,|-"));
  drop_blanks(phrase);
  return std::ranges::any_of(rests, [phrase](const char* rest) {
    return equals_ignoring_case(phrase.substr(std::string_view("best").size()), rest);
  });
}

/// Goes through the words of a label's body, from left to right.
class LabelWalk {
 public:
  explicit LabelWalk(Label& label)
      : label_(label), body_(label.body), remark_(start_of_remark(body_)) {}

  void run() {
    for (std::size_t at = 0; at < body_.size();) {
      at = is_word_byte(body_[at]) ? take_word(at) : take_symbol(at);
    }
    if (start_ < remark_) {
      label_.name = body_.substr(start_);
      label_.ends_list_of_names = ends_with_item_of_list(body_.substr(0, start_));
      label_.recalls_best =
          best_ != no_name && (counter_of(last_kind_) != Label::Counter::none ||
                               (best_ < start_ && says_only_best(body_.substr(best_))));
      classify_name();
    }
  }

 private:
  static constexpr std::size_t no_name = std::string_view::npos;

  std::size_t take_word(std::size_t at) {
    const std::size_t end = after_word(body_, at);
    const std::string_view word = body_.substr(at, end - at);
    const WordKind kind = kind_of_word(word);
    note_heading(word, kind);
    if (kind == WordKind::bound && equals_ignoring_case(word, "best")) {
      label_.looks_back = true;
      best_ = start_ == no_name && byte_at(body_, at - 1) != '(' ? at : best_;
    }
    if (follows_launcher_ && (word.ends_with(".py") || byte_at(body_, at - 1) == '-')) {
      label_.is_of_settings = true;
    }
    follows_launcher_ = kind == WordKind::launcher;
    if (end < body_.size() && body_[end] != ' ') {
      note_settings(word, end);
      label_.rank = label_.rank ? label_.rank : rank_in_word(word);
    }
    if (at < remark_) {
      extend_name(at, end, kind);
    }
    return byte_at(body_, end) == '.' && is_abbreviation(word) ? end + 1 : end;
  }

  std::size_t take_symbol(std::size_t at) {
    const char c = body_[at];
    if (label_.settings_depth > 0 && at > opener_) {
      label_.settings_depth += (is_one_of(c, "([{") ? 1 : 0) - (is_one_of(c, ")]}") ? 1 : 0);
    }
    if (c == '{' || c == '}') {
      note_dictionary(at);
    } else if (c == '|' || c == '>') {
      label_.is_of_settings = false;
    }
    const bool is_within_name = c == ' ' ? byte_at(body_, at + 1) != ' ' : is_one_of(c, "%&+^");
    if (!is_within_name && at < remark_) {
      start_ = no_name;
    }
    return after_symbol(body_, at);
  }

  void note_heading(std::string_view word, WordKind kind) {
    if (is_data_split(kind)) {
      is_of_training_ = kind == WordKind::training;
      const bool is_status = std::string_view(word.end(), body_.end()).starts_with("...");
      label_.heading = is_of_training_ && is_status ? "" : word;
      label_.heads_whole_line = ends_with_key_of_split({body_.begin(), word.begin()});
    } else if (kind == WordKind::ending && is_of_training_) {
      label_.heading = "";
    } else if (last_kind_ == WordKind::index && is_digit(word[0]) && ends_phrase(word)) {
      label_.heading = {body_.begin() + last_word_, word.end()};  // `Class 3: `
    } else if (const std::size_t dash = word.find('-');
               dash != std::string_view::npos && ends_phrase(word) &&
               is_data_split(kind_of_word(word.substr(0, dash)))) {
      label_.heading = word;  // `test-clean | `
    } else if (label_.heading && word == "set" && label_.heading->end() + 1 == word.begin()) {
      label_.heading = {label_.heading->begin(), word.end()};
    }
  }

  bool ends_phrase(std::string_view word) const {
    const std::size_t next =
        after_blanks(body_, static_cast<std::size_t>(word.end() - body_.begin()));
    return next < body_.size() && !is_word_byte(body_[next]);
  }

  /// The key of an inner dictionary is a heading for what is in it.
  void note_dictionary(std::size_t brace) {
    std::string_view before = body_.substr(0, brace);
    if (body_[brace] == '}') {
      label_.heading = "";
    } else if (drop_ending(before, "': ", "\": ", "':", "\":")) {
      const std::string_view key = before.substr(before.find_last_of("'\"") + 1);
      label_.heading = label_.outer_name = key.size() <= longest_printed_name ? key : "";
    }
  }

  void note_settings(std::string_view word, std::size_t end) {
    if (label_.settings_depth > 0 || !is_one_of(body_[end], "({:='\"") || !names_settings(word)) {
      return;
    }
    const std::size_t next = body_.find_first_not_of("'\":= ", end);
    if (is_one_of(byte_at(body_, next), "({[")) {
      label_.settings_depth = 1;
      opener_ = next;
    } else if (body_[end] == ':' && !word.starts_with("param")) {  // `params: lr=1 acc=0.9`
      label_.is_of_settings = true;
    }
  }

  void extend_name(std::size_t at, std::size_t end, WordKind kind) {
    const bool is_flag =
        is_one_of(byte_at(body_, at - 1), "-/@") && !body_.substr(0, at).ends_with("---");
    // As `adam` is in `opt=adam loss=`, or `a.png` in `a.png loss=`.
    const bool is_value =
        end < remark_ && (byte_at(body_, at - 1) == '=' ||
                          body_.substr(at, end - at).find('.') != std::string_view::npos);
    if (is_flag || is_value || kind == WordKind::conjunction || end - at > longest_printed_name) {
      start_ = no_name;
      return;
    }
    if (start_ == no_name || end - start_ > longest_printed_name) {
      start_ = at;
      preposition_ = no_name;
      is_bounded_ = false;
    }
    if (kind == WordKind::preposition && at > start_ && preposition_ == no_name) {
      preposition_ = at;
    }
    is_bounded_ = is_bounded_ || kind == WordKind::bound;
    last_word_ = at;
    last_kind_ = kind;
  }

  void classify_name() {
    if (!is_bounded_) {
      label_.counter = counter_of(last_kind_);
    }
    label_.takes_integer = label_.link == Label::Link::of;
    if (label_.link != Label::Link::blank) {
      return;
    }
    const bool has_preposition = preposition_ != no_name;
    if (label_.counter == Label::Counter::none) {
      label_.takes_integer = has_preposition || last_kind_ == WordKind::index;
    } else if (has_preposition) {
      label_.subject = body_.substr(start_, preposition_ - 1 - start_);
      label_.name = body_.substr(last_word_);
    }
    if (last_kind_ == WordKind::preposition) {
      label_.link = Label::Link::none;
    }
  }

  static Label::Counter counter_of(WordKind kind) {
    switch (kind) {
      case WordKind::epoch:
        return Label::Counter::epoch;
      case WordKind::step:
        return Label::Counter::step;
      case WordKind::rank:
        return Label::Counter::rank;
      default:
        return Label::Counter::none;
    }
  }

  Label& label_;
  std::string_view body_;
  std::size_t remark_;
  std::size_t opener_ = no_name;
  /// Where a phrase starts with `best`.
  std::size_t best_ = no_name;
  /// Of the name so far.
  std::size_t start_ = no_name;
  std::size_t preposition_ = no_name;
  std::size_t last_word_ = 0;
  WordKind last_kind_ = WordKind::plain;
  bool is_bounded_ = false;
  bool is_of_training_ = false;
  bool follows_launcher_ = false;
};

/// Looks at each run of letters, so that it sees into `val_acc1`.
void classify_name_parts(Label& label) {
  const std::string_view name = label.name;
  for (std::size_t at = 0; at < name.size();) {
    const auto* end = std::find_if_not(name.begin() + at, name.end(), is_ascii_letter);
    const std::string_view part(name.begin() + at, end);
    const WordKind kind = kind_of_word(part);
    label.names_split = label.names_split || is_data_split(kind);
    label.is_share = label.is_share || kind == WordKind::share || equals_ignoring_case(part, "top");
    at += part.size() + 1;
  }
}

}  // namespace

bool ends_with_key_of_split(std::string_view text) {
  drop_ending(text, "'", "\"");
  drop_blanks(text);
  if (!drop_ending(text, ":", "=")) {
    return false;
  }
  drop_ending(text, "'", "\"");
  const std::string_view key = last_word_of(text);
  return key == "split" || key == "phase" || key == "mode" || key == "stage" || key == "subset";
}

std::string_view without_idle_start(std::string_view text) {
  std::size_t start = 0;
  if (!text.ends_with('=') && !text.ends_with(": ")) {
    return text;
  }
  for (std::size_t at = 0;
       at < text.size() && (is_word_byte(text[at]) || is_one_of(text[at], " =:,"));) {
    if (!is_word_byte(text[at])) {
      ++at;
      continue;
    }
    const std::size_t end = after_word(text, at);
    const std::string_view word = text.substr(at, end - at);
    const char next = byte_at(text, end);
    if (end + 2 >= text.size() || kind_of_word(word.substr(0, word.find('-'))) != WordKind::plain ||
        (next != ' ' && (names_settings(word) || rank_in_word(word)))) {
      break;
    }
    // Such a word is no part of a name, so the name is the same without it.
    const bool is_value = byte_at(text, at - 1) == '=' || word.find('.') != std::string_view::npos;
    if (next == ' ' && ((is_value && is_ascii_letter(text[end + 1])) || text[end + 1] == '|')) {
      start = end;
    }
    at = end;
  }
  return text.substr(start);
}

Label parse_label(std::string_view text) {
  Label label;
  const std::string_view whole = text;
  const bool has_blank = drop_openers(text, label);
  label.link = take_link(text, has_blank);
  drop_blanks(text);
  drop_ending(text, "'", "\"", "**", "`");
  take_linking_word(text, label);
  if (text.ends_with("....")) {
    text = text.substr(0, text.find_last_not_of(". ") + 1);
  } else if (text.ends_with('.') && !text.ends_with("..") && label.link != Label::Link::blank) {
    text.remove_suffix(1);  // `Acc.: 0.9`
  }
  label.body = text;
  LabelWalk(label).run();
  classify_name_parts(label);
  if (label.settings_depth > 0) {
    label.settings_depth += static_cast<int>(std::ranges::count_if(
        whole.substr(text.size()), [](char c) { return is_one_of(c, "(["); }));
  }
  if (!label.outer_name.ends_with(label.name)) {
    label.outer_name = {};
  }

  const bool is_loose = label.link == Label::Link::none || label.link == Label::Link::blank;
  if (label.counter == Label::Counter::rank && !is_loose &&
      text.find('[') == std::string_view::npos) {
    label.counter = Label::Counter::none;  // `rank=8` may as well be that of a matrix.
  }
  // `Epoch[3]`, `Epoch3` and `acc [0.9]` have a value, and `acc[3]` has an index.
  const bool is_remark = label.opens_list && whole.find('[', text.size()) == std::string_view::npos;
  if (label.link == Label::Link::none || (is_loose && is_remark)) {
    label.link = label.counter == Label::Counter::none ? Label::Link::none : Label::Link::blank;
  }
  return label;
}

}  // namespace sweepq

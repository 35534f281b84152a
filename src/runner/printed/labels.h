#pragma once

// A label is the text between two numbers of a line, such as `, val acc: `. It says what the second
// number is. A log repeats the same few labels, so each is worked out once and then looked up.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace sweepq {

struct Label {
  /// How the name is tied to the number.
  enum class Link : std::uint8_t {
    none,
    blank,   // `loss 0.5`
    of,      // `a loss of 0.5`, but not `loss of 3 models`
    colon,   // `loss: 0.5`, `loss is 0.5`
    equals,  // `loss=0.5`
    border,  // `loss | 0.5`
  };
  enum class Counter : std::uint8_t { none, epoch, step, rank };

  Link link = Link::none;
  Counter counter = Counter::none;
  /// All of the text before the link, and the end of it that is the name.
  std::string_view body;
  std::string_view name;
  /// Words such as `Test set` that also hold for the rest of the line. Empty ends the last heading.
  std::optional<std::string_view> heading;
  /// The heading holds for the values before it too, as `split=val` does.
  bool heads_whole_line = false;
  /// `eval_f1` in `'eval_f1': {'f1': `, which also names the number.
  std::string_view outer_name;
  /// `Accuracy` in `Accuracy at step `, which names the number after the step.
  std::string_view subject;
  /// From a word such as `rank3`.
  std::optional<int> rank;
  /// How many brackets are open since `Namespace(` or `config: {`.
  int settings_depth = 0;
  /// Whether each `name=value` from here on is a setting: yes after `args:` or `python train.py`,
  /// and no after `|` or `->`.
  std::optional<bool> is_of_settings;
  /// It has a word such as `best`, so an epoch after it is an earlier one.
  bool looks_back = false;
  /// The line goes on with the values of an earlier epoch, as after `Best so far:`.
  bool recalls_best = false;
  /// The name is the last of several, as in `loss and accuracy: `.
  bool ends_list_of_names = false;
  /// The number is the first of a list.
  bool opens_list = false;
  /// An integer after it is a part of a longer name, as in `Top 5 accuracy`.
  bool takes_integer = false;
  /// It names a share, so `87/100` is 0.87.
  bool is_share = false;
  /// The name says itself which data it is of, as `val_loss` does.
  bool names_split = false;
};

/// As `split=` and `"phase": "` do.
bool ends_with_key_of_split(std::string_view text);

/// Leaves out a start that says nothing of the number, such as the file in `file=cat.png loss=`.
std::string_view without_idle_start(std::string_view text);

/// The label's views point into `text`.
Label parse_label(std::string_view text);

}  // namespace sweepq

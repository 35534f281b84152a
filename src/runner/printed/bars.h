#pragma once

// What surrounds the text that a script means to print: progress bars and launchers' prefixes.

#include <cstddef>
#include <optional>
#include <string_view>

#include "runner/printed/numbers.h"

namespace sweepq {

/// Whether the figure is drawn as a part of a bar: tqdm's, Rich's, Keras's or one like them.
bool is_before_bar(std::string_view line, const Figure& figure);

/// Whether tqdm's `[00:01<00:02, 3.1it/s]` starts at `at`.
bool starts_bar_timer(std::string_view line, std::size_t at);

/// Where the timer starts, if `|███| 3/10 ` leads to it from `at`.
std::optional<std::size_t> timer_of_tqdm_bar(std::string_view line, std::size_t at);
std::size_t after_times_and_rate(std::string_view line, std::size_t timer);

/// Just past the bracket that closes the `depth` open ones before `at`. Nothing if the line ends
/// first.
std::optional<std::size_t> after_closing_bracket(std::string_view line, std::size_t at, int depth);

/// Removes `[rank1]:`, `[GPU1]`, torchrun's `[default1]:` or mpirun's `[1,1]<stdout>:`.
std::optional<int> take_rank_prefix(std::string_view& line);

/// The round in XGBoost's and LightGBM's `[9]` or CatBoost's `9:`, which a tab follows.
std::optional<double> leading_round(std::string_view line);

}  // namespace sweepq

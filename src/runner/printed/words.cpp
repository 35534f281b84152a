#include "runner/printed/words.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/text.h"

namespace sweepq {
namespace {

constexpr std::array<std::pair<WordKind, std::string_view>, 17> known_words{{
    {WordKind::training, "train training 训练 训练集"},
    {WordKind::evaluation,
     "val vali valid validate validating validation eval evaluate evaluating evaluation test "
     "testing "
     "dev holdout held-out 验证 验证集 测试 测试集"},
    {WordKind::filler,
     "final average averaged avg mean current overall total all the a an model set data dataset "
     "subset split phase result results metrics stats info debug "
     "warning root __main__ s ms sec secs seconds it/s mb gb db % 最终 平均"},
    {WordKind::count, "epochs steps iterations batches episodes"},
    {WordKind::running, "running"},
    {WordKind::preposition, "on of at for after in over from to by"},
    {WordKind::conjunction, "and with but got has achieved achieves reached obtained"},
    {WordKind::verb, "is was"},
    {WordKind::index, "top class fold"},
    {WordKind::bound, "best max maximum min num number per every last warmup resuming resumed"},
    {WordKind::share, "acc accuracy err error rate precision recall"},
    {WordKind::ending, "done finished complete completed ended stopped"},
    {WordKind::epoch, "epoch"},
    {WordKind::step,
     "step global_step iter iteration itr total_timesteps timestep num_updates episode round"},
    {WordKind::rank, "rank local_rank global_rank"},
    {WordKind::settings,
     "namespace args arguments config configuration cfg settings options opts flags overrides "
     "hparams hyperparameters hyperparams params parameters"},
    {WordKind::launcher, "python python3 torchrun"},
}};

/// A hash table that ignores letter case.
class Vocabulary {
 public:
  Vocabulary() {
    for (const auto& [kind, words] : known_words) {
      for (const std::string_view word : split(words, ' ')) {
        slots_.at(slot_of(word)) = {word, kind};
      }
    }
  }

  WordKind kind_of(std::string_view word) const { return slots_.at(slot_of(word)).second; }

 private:
  std::size_t slot_of(std::string_view word) const {
    const auto letter = [word](std::size_t index) -> std::size_t {
      return static_cast<unsigned char>(lower_byte(word[index]));
    };
    std::size_t slot = (letter(0) * 961) + (letter(word.size() / 2) * 157) +
                       (letter(word.size() - 1) * 31) + word.size();
    for (;; ++slot) {
      const std::string_view held = slots_.at(slot % slots_.size()).first;
      if (held.empty() || equals_ignoring_case(held, word)) {
        return slot % slots_.size();
      }
    }
  }

  std::array<std::pair<std::string_view, WordKind>, 1024> slots_{};
};

}  // namespace

bool is_within_iou_range(std::string_view text, std::size_t at) {
  const std::string_view before = text.substr(0, at);
  const std::size_t point = at + (byte_at(text, at + 1) == '0' ? 2 : 1);
  return (before.ends_with("@.5") || before.ends_with("0.5")) &&
         text.substr(point).starts_with(".95") && !is_digit(byte_at(text, point + 3));
}

WordKind kind_of_word(std::string_view word) {
  static const Vocabulary vocabulary;
  if (word.empty()) {
    return WordKind::plain;
  }
  if (word.ends_with("'s")) {  // LightGBM prints `valid_0's auc`.
    const WordKind owner = kind_of_word(word.substr(0, word.find_first_of("_'")));
    return is_data_split(owner) ? owner : WordKind::plain;
  }
  return vocabulary.kind_of(word);
}

}  // namespace sweepq

#include "runner/isolation/file_names.h"

#include <re2/re2.h>

namespace sweepq {
namespace {

/// Matches any of these as a word of its own, in any case.
RE2 any_word(const std::string& words) {
  return {"(?i)(?:^|[^a-z])(?:" + words + ")(?:$|[^a-z])"};
}

bool has_model_extension(const Path& name) {
  static const RE2 pattern(R"(\.(?:pt|pth|pth\.tar|ckpt|safetensors|bin|h5|hdf5|keras|pkl|pickle|)"
                           R"(joblib|msgpack|npz|onnx|model|ubj|cbm)$)");
  return RE2::PartialMatch(name.native(), pattern);
}

/// As `ppo.zip` and `xgb.json` are, in formats that serve for much else.
bool is_named_after_a_model(const Path& name) {
  static const RE2 format(R"(\.(?:zip|json|txt|npy|dat|sav))");
  static const RE2 words = any_word(
      "model|weights|agent|policy|ppo|sac|dqn|a2c|td3|xgb|xgboost|lgbm?|booster|clf|classifier");
  return RE2::FullMatch(name.extension().native(), format) &&
         RE2::PartialMatch(name.stem().native(), words) && !is_result(name);
}

/// Without these, a model in the same folder cannot be loaded.
bool goes_with_a_model(const Path& name) {
  static const RE2 words =
      any_word("config|hparams|args|tokenizer|tokens|vocab|merges|preprocessor|template");
  return RE2::PartialMatch(name.stem().native(), words) &&
         name.native().find("/.") == std::string::npos;
}

bool has_checkpoint_name(const Path& name) {
  static const RE2 sure = any_word("checkpoint|ckpt|last|latest|resume|state|snapshot");
  static const RE2 only_of_models = any_word("best|model|epoch|step");
  const std::string stem = name.stem();
  return RE2::PartialMatch(stem, sure) ||
         ((has_model_extension(name) || is_named_after_a_model(name)) &&
          RE2::PartialMatch(stem, only_of_models));
}

std::optional<Path> first_group_in(const Path& name, const RE2& pattern) {
  std::string folder;
  return RE2::PartialMatch(name.native(), pattern, &folder) ? std::optional<Path>(folder)
                                                            : std::nullopt;
}

}  // namespace

bool is_tool_state(const Path& name) {
  static const RE2 pattern(
      R"((?:^|/)(?:\.(?:git|cache|venv|local|config|conda|keras|triton|nv)|__pycache__|)"
      R"(site-packages|mlruns|wandb|models--[^/]*)/|(?:^|[./_-])lock$|^/(?:dev|proc)/)");
  return RE2::PartialMatch(name.native(), pattern);
}

bool is_shared_data(const Path& name) {
  static const RE2 words =
      any_word("data|datasets?|cached?|downloads?|pretrained|hub|raw|processed");
  static const RE2 archive(R"(\.(?:gz|tgz|bz2|xz|zip|parquet|arrow)$)");
  static const RE2 results = any_word("checkpoints?|ckpts?|last|best|outputs?|runs?|logs?");
  // Clusters put everything under such folders as /data.
  const Path near = name.is_absolute() ? name.parent_path().filename() / name.filename() : name;
  const bool is_archive =
      RE2::PartialMatch(name.native(), archive) && !is_named_after_a_model(name);
  return (RE2::PartialMatch(near.native(), words) || is_archive) &&
         !RE2::PartialMatch(near.native(), results) && !run_folder_of(name);
}

bool is_model(const Path& name) {
  static const RE2 inputs =
      any_word("features?|tokens|tokeni[sz]e[dr]|vocab|embeddings?|corpus|splits?|train|val|test");
  return (has_model_extension(name) || is_named_after_a_model(name)) && !is_shared_data(name) &&
         (has_checkpoint_name(name) || !RE2::PartialMatch(name.stem().native(), inputs));
}

bool is_result(const Path& name) {
  static const RE2 words =
      any_word("results?|metrics?|scores?|eval|predictions?|preds|done|finished|completed?");
  return RE2::PartialMatch(name.filename().native(), words);
}

bool is_event_file(const Path& name) {
  const std::size_t found = name.native().rfind(".tfevents.");
  return found != std::string::npos && name.native().find('/', found) == std::string::npos;
}

bool may_be_csv_log(const Path& name) {
  const std::string& text = name.native();
  return text.ends_with(".csv") || text.ends_with(".tsv") || text.ends_with(".log");
}

bool may_be_output(const Path& name) {
  static const RE2 folders =
      any_word("out|outputs?|models?|results?|runs?|saved?|exps?|experiments?|checkpoints?|ckpts?");
  const Path folder = name.parent_path();
  return has_model_extension(name) || is_named_after_a_model(name) || is_result(name) ||
         goes_with_a_model(name) || is_renamed_unseen(name) || run_folder_of(name / "") ||
         checkpoint_folder_of(name / "") || is_event_file(name) || may_be_csv_log(name) ||
         RE2::PartialMatch((folder.parent_path().filename() / folder.filename()).native(), folders);
}

bool is_checkpoint(const Path& name) {
  return !is_shared_data(name) && (has_checkpoint_name(name) || checkpoint_folder_of(name));
}

std::optional<Path> run_folder_of(const Path& name) {
  static const RE2 hydra(R"(^(.+)/\.hydra/)");
  static const RE2 lightning(R"(^((?:.*/)?version_\d+)/)");
  const std::optional<Path> folder = first_group_in(name, hydra);
  return folder ? folder : first_group_in(name, lightning);
}

std::optional<Path> checkpoint_folder_of(const Path& name) {
  static const RE2 pattern(
      R"(^((?:.*/)?(?:(?:(?:tmp-)?checkpoint|ckpt|global_step)[-_]?|step_|epoch_)\d+)/)");
  return first_group_in(name, pattern);
}

bool is_renamed_unseen(const Path& name) {
  static const RE2 pattern(R"(\.tmp[[:alnum:]]{6})");
  return RE2::FullMatch(name.filename().native(), pattern);
}

Path pattern_of(const Path& name) {
  static const RE2 number(R"(\d+)");
  std::string pattern = name;
  RE2::GlobalReplace(&pattern, number, "#");
  return pattern;
}

}  // namespace sweepq

#include "runner/loggers/tensorboard_series.h"

#include <utility>

namespace sweepq {

TensorBoardSeries::File& TensorBoardSeries::add_file(const Path& path) {
  names_.add_file(path);
  return files_.try_emplace(path, File{path}).first->second;
}

void TensorBoardSeries::add_scalar(File& file, const std::string& tag, std::int64_t step,
                                   double value, const RecordSink& sink) {
  Tag& state = file.tags[tag];
  if (std::exchange(state.awaits_hparams_value, false) && step == 0) {
    if (values_[tag] == 0) {
      provisional_[tag] = &file;
      sink({hparams_steps_.step_of(tag, step), {{tag, value}}});
    }
    return;
  }
  if (state.name.empty()) {
    state.name = names_.name_of(file.path, tag);
  }
  if (const auto first = provisional_.extract(state.name);
      first && (first.mapped() != &file || step == 0)) {
    sink({.purge = Purge{.names = {state.name}}});
  }
  ++values_[state.name];
  state.is_last_at_zero = step == 0;
  sink({state.steps.step_of(tag, step), {{state.name, value}}});
}

void TensorBoardSeries::list_for_hparams(File& file, const std::string& tag,
                                         const RecordSink& sink) {
  Tag& state = file.tags[tag];
  // Lightning logs the values first, and lists them afterwards.
  if (!std::exchange(state.is_last_at_zero, false)) {
    state.awaits_hparams_value = true;
    return;
  }
  state.steps = {};
  if (--values_[state.name] == 0) {
    provisional_[state.name] = nullptr;
  } else {
    sink({.purge = Purge{.names = {state.name}, .from = 0, .to = 0}});
  }
}

void TensorBoardSeries::purge(const File& file, std::int64_t step, const RecordSink& sink) const {
  Purge purge{.from = step};
  for (const auto& [path, other] : files_) {
    for (const auto& [tag, state] : other.tags) {
      if (!state.name.empty() && path.parent_path() == file.path.parent_path()) {
        purge.names.insert(state.name);
      }
    }
  }
  sink({.purge = std::move(purge)});
}

}  // namespace sweepq

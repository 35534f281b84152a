// Hugging Face's `trainer_state.json`, which each checkpoint has. Its `log_history` is a list of
// all that the Trainer has logged so far.

#include <cmath>

#include "runner/loggers/history_source.h"
#include "runner/metric_text.h"

namespace sweepq {
namespace {

/// Goes by the Trainer's indentation, so that each entry is read by itself as soon as it is whole.
class TrainerStateParser final : public LogParser {
 public:
  bool parse(std::string_view& bytes, const RecordSink& sink) override {
    constexpr std::size_t longest_entry = 1U << 20U;
    while (const std::optional<std::string_view> line = take_whole_line(bytes)) {
      if (!is_in_history_) {
        is_in_history_ = *line == R"(  "log_history": [)";
        if (*line == "}") {
          return false;
        }
      } else if (line->starts_with("  ]")) {
        return false;
      } else if (line->starts_with("    }")) {
        sink(record_of(std::exchange(entry_, {}) + '}'));
      } else {
        entry_ += *line;
      }
    }
    return entry_.size() + bytes.size() < longest_entry;
  }

 private:
  static LoggedRecord record_of(const std::string& entry) {
    constexpr double largest_step = 1e18;
    LoggedRecord record;
    scan_json_metrics(entry, [&](std::string_view name, double value) {
      if (name != "step") {
        record.values.emplace(name, value);
      } else if (std::abs(value) < largest_step) {
        record.step = static_cast<std::int64_t>(value);
      }
    });
    return record;
  }

  bool is_in_history_ = false;
  std::string entry_;
};

class TrainerStateSource final : public HistorySource {
 public:
  explicit TrainerStateSource(SourceContext& context) : HistorySource("trainer_state", context) {}

 private:
  std::unique_ptr<LogParser> history_parser_for(const Path&) override {
    return std::make_unique<TrainerStateParser>();
  }
};

bool is_trainer_state(const Path& file) {
  return file.native().ends_with("/trainer_state.json");
}

}  // namespace

const LoggerKind trainer_states{is_trainer_state, make_source<TrainerStateSource>};

}  // namespace sweepq

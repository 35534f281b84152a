// MLflow's `mlruns` folder. Each metric is a file `RUN_ID/metrics/NAME`, with lines of
// `TIME VALUE STEP`.

#include <algorithm>

#include "base/text.h"
#include "base/units.h"
#include "runner/loggers/file_source.h"

namespace sweepq {
namespace {

/// The metric's name, which may have slashes in it. Empty for any other file.
std::string_view mlflow_metric_of(std::string_view file) {
  constexpr std::string_view folder = "/metrics/";
  constexpr std::size_t id_digits = 32;
  for (auto at = file.find(folder, id_digits + 1); at != std::string_view::npos;
       at = file.find(folder, at + 1)) {
    const std::size_t before_id = at - id_digits - 1;
    if (file[before_id] == '/' && file.find_last_not_of("0123456789abcdef", at - 1) == before_id) {
      return file.substr(at + folder.size());
    }
  }
  return {};
}

class MlflowMetricParser final : public LogParser {
 public:
  explicit MlflowMetricParser(std::string_view name) : name_(name) {}

  bool parse(std::string_view& bytes, const RecordSink& sink) override {
    constexpr std::size_t longest_record = 4096;
    while (const std::optional<std::string_view> line = take_whole_line(bytes)) {
      const std::vector<std::string_view> words = split(*line, ' ');
      if (words.size() < 3) {
        continue;
      }
      const std::optional<std::int64_t> time = parse_integer(words[0]);
      const std::optional<double> value = parse_logged_number(words[1]);
      const std::optional<std::int64_t> step = parse_integer(words[2]);
      // `log_model` writes the last line again.
      if (time && value && step && std::exchange(last_line_, *line) != *line) {
        sink({steps_.step_of(name_, *step), {{name_, *value}}, *time});
      }
    }
    return bytes.size() < longest_record;
  }

 private:
  std::string name_;
  std::string last_line_;
  DefaultSteps steps_;
};

class MlflowFileSource final : public FileSource {
 public:
  explicit MlflowFileSource(SourceContext& context) : FileSource("mlflow", context) {}

  void poll() override {
    FileSource::poll();
    std::ranges::stable_sort(records_, {}, [](const LoggedRecord& record) {
      return std::pair(record.time, record.step.value_or(0));
    });
    for (LoggedRecord& record : std::exchange(records_, {})) {
      FileSource::report(std::move(record));
    }
  }

 protected:
  void report(LoggedRecord record) override { records_.push_back(std::move(record)); }

 private:
  std::unique_ptr<LogParser> parser_for(const Path& file) override {
    return std::make_unique<MlflowMetricParser>(mlflow_metric_of(file.native()));
  }

  /// They are read a metric at a time, and wait here to be put in the order of their logging.
  std::vector<LoggedRecord> records_;
};

bool is_mlflow_metric(const Path& file) {
  const std::string_view name = mlflow_metric_of(file.native());
  return !name.empty() && !name.starts_with("system/");
}

}  // namespace

const LoggerKind mlflow_files{is_mlflow_metric, make_source<MlflowFileSource>};

}  // namespace sweepq

#include "fuzz.h"
#include "runner/log_reader.h"
#include "runner/metric_reader.h"
#include "runner/metric_text.h"
#include "targets/nvidia_smi.h"

// What other programs print. None of it may be refused: at worst it says nothing.

namespace sweepq {
namespace {

void check_metrics(std::string_view lines) {
  static const MetricFinder by_name("loss", "");
  static const MetricFinder by_pattern("loss", R"(L\s*(\S*)|none)");
  const MetricSink sink = [](std::string_view name, double /*value*/) {
    invariant(is_valid_utf8(name), "a metric's name can be stored");
  };
  by_name.scan(lines, sink);
  by_pattern.scan(lines, sink);
  scan_json_metrics(lines, sink);
  LogScanner::of_all_series().scan(lines, [&sink](const PrintedLine& line) {
    for (const PrintedValue& printed : line.values) {
      sink(printed.series, printed.value);
    }
  });
}

/// The text that a reader gets if it looks once when `split` bytes are there, and again at the end.
std::string read_in_two(const Path& log, std::string_view output, std::size_t split) {
  std::string text;
  const LogReader::Sink keep = [&text](std::string_view lines) { text += lines; };
  LogReader reader(log);
  replace_file(log, output.substr(0, split));
  reader.read(/*is_complete=*/false, keep);
  try_append(log, output.substr(split));
  reader.read(/*is_complete=*/true, keep);
  return text;
}

void check_log(std::string_view output) {
  static const TemporaryFolder folder;
  const Path log = folder.path() / "log";
  const std::string text = read_in_two(log, output, 0);
  invariant(text == read_in_two(log, output, output.size() / 2), "a split read changes nothing");
  invariant(last_lines(log, 3).size() <= 3, "no more lines come than were asked for");
  check_metrics(text);
}

/// The same bytes as the output, as what loggers have recorded, and as $SWEEPQ_METRICS.
void check_series(std::string_view output) {
  static const TemporaryFolder folder;
  static const MetricQuery query(std::vector<MetricSpec>{{"min(loss)"}, {"mean(loss, 2)"}}, "");
  const AttemptFolder attempt(folder.path());
  for (const Path& file : {attempt.log(), attempt.logged_file(), attempt.metrics_file()}) {
    replace_file(file, output);
  }
  MetricReader reader(attempt, {}, query, "loss");
  reader.read(/*has_ended=*/true);
  const Metrics metrics = reader.latest();
  invariant(reader.take_series().points.empty() || metrics.contains("min(loss)"),
            "a series has a lowest value");
  invariant(reader.take_series().points.empty(), "no report is given twice");
}

void check_gpus(std::string_view output) {
  for (const Gpu& gpu : parse_gpus(output, output)) {
    invariant(!gpu.index.empty() && !gpu.uuid.empty(), "a GPU can be named");
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string output = bytes_of(data, size);
  check_log(output);
  check_series(output);
  check_gpus(output);
  return 0;
}

}  // namespace sweepq

#include "runner/metric_text.h"

#include <algorithm>
#include <charconv>
#include <optional>

#include <re2/re2.h>

#include "base/json.h"
#include "base/text.h"
#include "runner/printed/line_parser.h"

namespace sweepq {
namespace {

/// Puts quotes round the bare NaN and Infinity that Python's json module writes.
std::string quote_non_finite(std::string_view text) {
  std::string quoted;
  bool in_string = false;
  while (!text.empty()) {
    std::size_t length = in_string && text[0] == '\\' ? 2 : 1;
    bool is_bare_word = false;
    for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
      if (!in_string && text.starts_with(word)) {
        length = word.size();
        is_bare_word = true;
      }
    }
    const std::string_view piece = text.substr(0, length);
    const std::string_view quote = is_bare_word ? "\"" : "";
    quoted.append(quote).append(piece).append(quote);
    in_string = in_string != (piece == "\"");
    text.remove_prefix(piece.size());
  }
  return quoted;
}

void report_numbers(const Json& object, const std::string& prefix, int depth_left,
                    const MetricSink& sink) {
  for (const auto& [key, value] : object.items()) {
    if (value.is_number()) {
      sink(prefix + key, value.get<double>());
    } else if (value.is_object() && depth_left > 0) {
      report_numbers(value, prefix + key + '.', depth_left - 1, sink);
    } else if (value.is_string()) {
      const std::string_view text = value.get_ref<const std::string&>();
      double number = 0;
      if (const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
          error == std::errc{} && end == text.end()) {
        sink(prefix + key, number);
      }
    }
  }
}

}  // namespace

MetricFinder::MetricFinder(std::string name, const std::string& pattern)
    : name_(std::move(name)), pattern_(pattern.empty() ? nullptr : compile_line_pattern(pattern)) {}

void MetricFinder::scan(std::string_view lines, const MetricSink& sink) const {
  Fit best = Fit::none;
  LogScanner({*this}).scan(lines, [&best](const PrintedLine& line) {
    for (const PrintedValue& printed : line.values) {
      best = std::max(best, printed.fit);
    }
  });
  LogScanner({*this}).scan(lines, [&](const PrintedLine& line) {
    for (const PrintedValue& printed : line.values) {
      if (printed.fit == best) {
        sink(name_, printed.value);
      }
    }
  });
}

LogScanner::LogScanner(std::vector<MetricFinder> finders) : finders_(std::move(finders)) {}

LogScanner LogScanner::of_all_series() {
  LogScanner scanner({});
  scanner.wants_all_ = true;
  return scanner;
}

LogScanner::LogScanner(LogScanner&&) noexcept = default;
LogScanner& LogScanner::operator=(LogScanner&&) noexcept = default;
LogScanner::~LogScanner() = default;

void LogScanner::scan(std::string_view lines, const Sink& sink) {
  if (!parser_) {
    parser_ = std::make_unique<LineParser>(finders_, wants_all_);
  }
  parser_->scan(lines, sink);
}

std::shared_ptr<const re2::RE2> compile_line_pattern(const std::string& pattern) {
  RE2::Options options(RE2::Quiet);
  options.set_never_nl(true);
  auto compiled = std::make_shared<const RE2>("(?m)" + pattern, options);
  if (!compiled->ok()) {
    throw Error("the pattern '" + pattern + "' is not valid: " + compiled->error());
  }
  return compiled;
}

void scan_json_metrics(std::string_view text, const MetricSink& sink) {
  // Parsing the pieces of an endless line would take far more memory than they do.
  if (!trim(text).ends_with('}')) {
    return;
  }
  constexpr int deepest = 4;
  const std::optional<Json> json = parse_json(quote_non_finite(text));
  if (json && json->is_object()) {
    report_numbers(*json, "", deepest, sink);
  }
}

}  // namespace sweepq

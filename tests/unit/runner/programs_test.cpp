// Logs in the formats of well-known programs and of ordinary scripts. Their numbers are made up,
// and the expected values are model-labelled.
//
// In `logs/`, each starts with `== TITLE`, and has `\t`, `\r` and `\e` for control characters.
// A line `? NAME = VALUE` says what that name must give, where `none` is no value.

#include <gtest/gtest.h>

#include "base/text.h"
#include "runner/metric_reader.h"
#include "support/scratch_folder.h"

namespace sweepq {
namespace {

std::string with_control_characters(std::string_view line) {
  std::string text;
  for (std::size_t at = 0; at < line.size(); ++at) {
    const std::size_t escape =
        line[at] == '\\' ? std::string_view("tre").find(line.at(++at)) : std::string_view::npos;
    text += escape == std::string_view::npos ? line[at] : std::string_view("\t\r\x1b")[escape];
  }
  return text;
}

void check_expectation(const std::string& log, std::string_view expectation) {
  SCOPED_TRACE(expectation);
  const std::size_t equals = expectation.rfind(" = ");
  const MetricSpec metric{std::string(expectation.substr(0, equals))};
  const std::string value(expectation.substr(equals + 3));
  const ScratchFolder folder;
  folder.write("log", log);
  MetricReader reader(AttemptFolder(folder.path()), {}, {{&metric, 1}, ""});
  reader.read(/*has_ended=*/true);
  const Metrics metrics = reader.latest();

  ASSERT_EQ(metrics.contains(metric.name), value != "none");
  if (value != "none") {
    EXPECT_NEAR(metrics.at(metric.name), std::stod(value), 1e-9);
  }
}

void check_logs_in(const char* file) {
  const std::string text = read_file(Path(SAMPLE_LOGS) / file);
  std::string_view title;
  std::string log;
  int expectations = 0;
  for (const std::string_view line : split(text, '\n')) {
    if (line.starts_with("== ")) {
      title = line;
      log.clear();
    } else if (line.starts_with("? ")) {
      SCOPED_TRACE(title);
      check_expectation(log, line.substr(2));
      ++expectations;
    } else {
      log += with_control_characters(line) + '\n';
    }
  }
  EXPECT_GT(expectations, 50);
}

TEST(SampleLogs, OfWellKnownProgramsAreRead) {
  check_logs_in("programs.txt");
}

TEST(SampleLogs, OfOrdinaryScriptsAreRead) {
  check_logs_in("scripts.txt");
}

}  // namespace
}  // namespace sweepq

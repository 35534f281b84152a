#include <cmath>

#include <gtest/gtest.h>

#include "base/random.h"
#include "runner/metric_reader.h"
#include "support/scratch_folder.h"

namespace sweepq {
namespace {

using Losses = std::vector<double>;

MetricQuery query_for(const MetricSpec& metric) {
  MetricQuery query({&metric, 1}, "");
  query.length_of_asked = SIZE_MAX;
  return query;
}

/// A job's files, and a reader that looks for `loss` in them.
class Job {
 public:
  explicit Job(const std::string& pattern = "")
      : reader_(attempt_, {folder_.path()}, query_for({"loss", pattern})) {
    folder_.write("claim", "");
  }

  void print(std::string_view text) {
    try_append(attempt_.log(), text);
    reader_.read(/*has_ended=*/false);
  }
  void report(std::string_view text) const { try_append(attempt_.metrics_file(), text); }
  Path leave_summary(std::string_view text) const { return folder_.write("metrics.json", text); }

  Metrics end() {
    reader_.read(/*has_ended=*/true);
    return reader_.latest();
  }
  Losses series() {
    const Series found = reader_.series("loss");
    Losses losses;
    for (const SeriesPoint& point : found.held()) {
      losses.push_back(point.value);
    }
    return losses;
  }

 private:
  ScratchFolder folder_;
  AttemptFolder attempt_{folder_.path()};
  MetricReader reader_;
};

Losses losses_in(std::string_view output, const std::string& pattern = "") {
  Job job(pattern);
  job.print(output);
  job.end();
  return job.series();
}

/// Each of these reports a loss of 0.5, and nothing else.
constexpr std::array reports{
    "loss: 0.5",
    "epoch=3 loss=5e-1 acc=0.9",
    "{'loss': 0.5, 'epoch': 2}",
    R"({"val_loss": 9, "loss": 0.5})",
    "|    loss    | 0.5   |",
    "{'loss': '0.5'}",
    "loss = +.5",
    "loss: tensor(0.5000, device='cuda:0')",
    "{'loss': np.float64(0.5)}",
    "12/12 [====] - 0s - loss: 0.5000 - val_loss: 0.7",
    " 40%|████      | 4/10 [00:01<00:02, 3.1it/s, loss=0.5]",
    "\x1b[1;32mloss\x1b[0m: \x1b[36m0.5\x1b[0m",
    "\x1b[1mloss\x1b(B\x1b[m: 0.5",  // From `tput bold` and `tput sgr0`.
    "Training...loss: 0.5.",
};

constexpr std::array other_lines{
    "val_loss: 1",    "train/loss: 1",
    "train.loss=1",   "loss_scale: 1",
    "losses: 1",      "--loss=1",
    "loss: info",     "loss: 1.2.3",
    "loss: 12:30:01", "loss:",
    "loss 3 times",   "\x1b[1mval_\x1b[0mloss: 1",
    "\xff\xfe loss",  "",
};

TEST(PrintedMetric, IsFoundInEveryUsualForm) {
  for (const char* line : reports) {
    EXPECT_EQ(losses_in(line), Losses{0.5}) << line;
  }
}

TEST(PrintedMetric, NeedsItsWholeNameAndANumber) {
  for (const char* line : other_lines) {
    EXPECT_EQ(losses_in(line), Losses{}) << line;
  }
}

TEST(PrintedMetric, MayHaveASignAUnitOrThousands) {
  EXPECT_EQ(losses_in("loss=-2\rloss: 93.5%\r\nloss: 1,234.5, loss=3,step=4"),
            (Losses{-2, 93.5, 1234.5, 3}));
}

TEST(PrintedMetric, MayBeNotFinite) {
  EXPECT_TRUE(std::isnan(losses_in("loss: 1\nloss: NaN").at(1)));
  EXPECT_EQ(losses_in("loss=-inf"), Losses{-HUGE_VAL});
}

TEST(PrintedMetric, IsFoundByAPatternWithinAnyOneLine) {
  EXPECT_EQ(losses_in("L 1\rL 2\nL\n3\nxL 4\n", R"(^L\s+(\S+)$)"), (Losses{1, 2}));
}

TEST(PrintedMetric, WaitsForTheEndOfItsLine) {
  Job job;
  job.print("loss: 0.1");
  EXPECT_EQ(job.series(), Losses{});
  job.print("25\n");
  EXPECT_EQ(job.series(), Losses{0.125});
}

TEST(PrintedMetric, IsNotCutInAnEndlessLine) {
  constexpr std::size_t count = 200'000;
  for (const char* item : {"loss: 0.125, ", "loss: 0.125  "}) {
    std::string line;
    for (std::size_t left = count; left > 0; --left) {
      line += item;
    }
    EXPECT_TRUE(losses_in(line) == Losses(count, 0.125)) << item;
  }
}

TEST(PrintedMetric, IsTheSameHoweverTheOutputIsSplit) {
  for (std::uint64_t seed = 1; seed <= 100; ++seed) {
    Random random(seed);
    std::string output;
    for (int lines = 0; lines < 20; ++lines) {
      if (random.below(2) == 0) {
        output += reports.at(random.below(reports.size()));
      } else {
        output += other_lines.at(random.below(other_lines.size()));
      }
      output += std::array{"\n", "\r", "\r\n"}.at(random.below(3));
    }
    Job job;
    for (std::string_view rest = output; !rest.empty();) {
      const std::string_view piece = rest.substr(0, random.below(30));
      job.print(piece);
      rest.remove_prefix(piece.size());
    }
    job.end();
    ASSERT_EQ(job.series(), losses_in(output)) << "seed " << seed;
  }
}

TEST(ReportedMetrics, AreTheNumbersInEachSoundLine) {
  Job job;
  job.report(R"({"a": 1, "b": {"c": 2}, "text": "NaN is \"Infinity\"", "flag": true}
{"a": 9, "cut
[7]
{"a": 3, "d": -Infinity})");
  EXPECT_EQ(job.end(), (Metrics{{"a", 3}, {"b.c", 2}, {"d", -HUGE_VAL}}));
}

TEST(ReportedMetrics, WinOverPrintedOnesAndLoseToTheSummary) {
  Job job;
  job.report("{\"loss\": 2, \"acc\": 2}\n");
  job.print("loss: 1\n");
  job.leave_summary("{\n  \"acc\": 3\n}\n");
  EXPECT_EQ(job.end(), (Metrics{{"acc", 3}, {"loss", 2}}));
}

TEST(ReportedMetrics, LeaveOutAnEarlierAttemptsSummaryUntilItIsWrittenAgain) {
  const ScratchFolder folder;
  const Path file = folder.write("metrics.json", R"({"acc": 3})");
  const SummaryFile summary{folder.path(), SummaryFile{folder.path()}.stamp()};
  const auto metrics_at_end = [&] {
    MetricReader reader(AttemptFolder(folder.path()), summary, {});
    reader.read(/*has_ended=*/true);
    return reader.latest();
  };
  EXPECT_EQ(metrics_at_end(), Metrics{});
  fs::last_write_time(file, fs::last_write_time(file) + 1s);
  EXPECT_EQ(metrics_at_end(), (Metrics{{"acc", 3}}));
}

TEST(ReportedMetrics, HaveALimitedNumberOfNames) {
  Job job;
  for (int step = 0; step < 1500; ++step) {
    job.report("{\"step" + std::to_string(step) + "\": 1}\n");
  }
  EXPECT_EQ(job.end().size(), 1000U);
}

TEST(Log, ComesInBoundedPiecesEvenWithNowhereToCut) {
  const ScratchFolder folder;
  const std::string line(5'000'000, 'x');
  std::size_t total = 0;
  LogReader(folder.write("log", line)).read(/*is_complete=*/true, [&](std::string_view piece) {
    EXPECT_LT(piece.size(), 1'200'000U);
    total += piece.size();
  });
  EXPECT_EQ(total, line.size());
}

TEST(Log, EndsWithWhatATerminalWouldShow) {
  const ScratchFolder folder;
  const Path log = folder.write("log", "early\n10%\r100%\r\n\n\x1b[31mError\x1b[0m\n \n");
  EXPECT_EQ(last_lines(log, 2), (std::vector<std::string>{"100%", "Error"}));
}

}  // namespace
}  // namespace sweepq

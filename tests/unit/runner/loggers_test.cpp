#include <fcntl.h>

#include <bit>
#include <boost/crc.hpp>

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <re2/re2.h>

#include "base/text.h"
#include "runner/loggers/source.h"
#include "runner/metric_reader.h"
#include "support/scratch_folder.h"

namespace sweepq {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// A job that makes file calls in a folder, and a source that hears of them.
class LoggingJob {
 public:
  LoggingJob(const LoggerKind& kind, const ScratchFolder& folder)
      : kind_(kind),
        folder_(folder.path()),
        context_{LoggedFile(attempt_.path() / "logged.jsonl"), folder_ / "locks"},
        source_(kind.make(context_)) {}

  void write(const Path& name, std::string_view bytes) {
    open(name, Access::write, O_WRONLY | O_CREAT | O_TRUNC);
    write_more(name, bytes);
  }
  void append(const Path& name, std::string_view bytes) {
    open(name, Access::update, O_WRONLY | O_CREAT);
    write_more(name, bytes);
  }
  void read(const Path& name) { open(name, Access::read, O_RDONLY); }
  void remove(const Path& name) {
    source_->before(Access::remove, folder_ / name);
    fs::remove(folder_ / name);
    source_->after(Access::remove, folder_ / name);
  }

  /// Through a descriptor that it has open already.
  void write_more(const Path& name, std::string_view bytes) const {
    try_append(folder_ / name, bytes);
  }
  void write_bytewise(const Path& name, std::string_view bytes) {
    for (std::size_t i = 0; i < bytes.size(); ++i) {
      write_more(name, bytes.substr(i, 1));
      source_->poll();
    }
  }

  /// The lines so far, each without its source, its quotes and the word `values`.
  std::vector<std::string> lines() {
    source_->poll();
    context_.logged.finish();
    const std::string text = read_if_exists(attempt_.path() / "logged.jsonl").value_or("");
    std::vector<std::string> lines;
    for (const std::string_view whole : split(text, '\n')) {
      if (!whole.empty()) {
        std::string& line = lines.emplace_back(whole.substr(whole.find(',') + 1));
        std::erase_if(line, [](char c) { return c == '"' || c == '{' || c == '}'; });
        RE2::Replace(&line, "values:", "");
      }
    }
    return lines;
  }

  /// The values that a metric's series has by now.
  std::vector<double> series(const std::string& name) {
    lines();
    const MetricSpec metric{name};
    MetricReader reader(AttemptFolder(attempt_.path()), {}, {{&metric, 1}, ""});
    reader.read(/*has_ended=*/true);
    const Series found = reader.series(name);
    std::vector<double> values;
    for (const SeriesPoint& point : found.held()) {
      values.push_back(point.value);
    }
    return values;
  }

  const std::set<std::string>& warnings() const { return context_.warnings; }

 private:
  void open(const Path& name, Access access, int flags) {
    const Path file = folder_ / name;
    ASSERT_TRUE(kind_.has_file(file)) << file;
    make_folders(file.parent_path());
    source_->before(access, file);
    open_file(file, flags);
    source_->after(access, file);
  }

  const LoggerKind& kind_;
  Path folder_;
  ScratchFolder attempt_;
  SourceContext context_;
  std::unique_ptr<LoggerSource> source_;
};

template <const LoggerKind& Kind>
struct LoggerTest : testing::Test {
  ScratchFolder folder;
  LoggingJob job{Kind, folder};
};

template <class Number>
std::string raw(Number number) {
  const auto bytes = std::bit_cast<std::array<char, sizeof number>>(number);
  return {bytes.begin(), bytes.end()};
}

std::string varint(std::uint64_t number) {
  std::string bytes;
  for (; number >= 128; number /= 128) {
    bytes += static_cast<char>(128 + (number % 128));
  }
  return bytes + static_cast<char>(number);
}

std::string integer_field(std::uint64_t number, std::uint64_t value) {
  return varint(number * 8) + varint(value);
}

std::string bytes_field(std::uint64_t number, const std::string& bytes) {
  return varint((number * 8) + 2) + varint(bytes.size()) + bytes;
}

TEST(LoggedFile, JoinsTheValuesOfAStepAndHoldsThemUntilNoMoreCome) {
  const ScratchFolder folder;
  const Path path = folder.path() / "logged.jsonl";
  LoggedFile logged(path);

  logged.add("tensorboard", {120, {{"val/acc", 0.91}}});
  logged.flush();
  EXPECT_FALSE(path_exists(path));
  logged.add("tensorboard", {120, {{"loss", -INFINITY}}});
  logged.flush();

  EXPECT_EQ(read_file(path),
            R"({"source":"tensorboard","step":120,"values":{"loss":"-inf","val/acc":0.91}})"
            "\n");
}

TEST(LoggedFile, KeepsWhatTheDiskRefuses) {
  const ScratchFolder folder;
  LoggedFile logged(folder.path() / "attempt/logged.jsonl");
  logged.add("csv", {.values = {{"loss", 1}}});
  logged.add("csv", {.values = {{"loss", 2}}});
  logged.flush();

  make_folders(folder.path() / "attempt");
  logged.finish();

  EXPECT_EQ(std::ranges::count(read_file(folder.path() / "attempt/logged.jsonl"), '\n'), 2);
}

using CsvLogs = LoggerTest<csv_logs>;

TEST_F(CsvLogs, WaitForTheRestOfARow) {
  job.write("training.log", "");
  job.write_bytewise("training.log",
                     "epoch,loss,val_loss\r\n0,0.25,NA\r\n1,nan,0.125\r\n2,0.1,0.1");

  EXPECT_THAT(job.lines(), ElementsAre("epoch:0.0,loss:0.25", "epoch:1.0,loss:nan,val_loss:0.125"));
}

TEST_F(CsvLogs, AreReadAsKerasAndUltralyticsSpellThem) {
  job.write("a.tsv", "epoch\tf1\tloss\n0\t\"\"\"[0.5, 0.25]\"\"\"\t1e-3\n");
  job.append("train/results.csv", "    epoch,  metrics/mAP50(B)\n        1,   0.5\n");

  EXPECT_THAT(job.lines(), ElementsAre("epoch:0.0,loss:0.001", "epoch:1.0,metrics/mAP50(B):0.5"));
}

TEST_F(CsvLogs, ReportEachRowOnceWhenLightningAddsAColumn) {
  job.write("metrics.csv", "epoch,loss,step\n0,0.5,49\n");
  job.read("metrics.csv");
  job.write("metrics.csv", "acc,epoch,loss,step\n,0,0.5,49\n");
  job.append("metrics.csv", "0.75,0,,99\n");

  EXPECT_THAT(job.lines(), ElementsAre("step:49,epoch:0.0,loss:0.5", "step:99,acc:0.75,epoch:0.0"));
}

TEST_F(CsvLogs, NoticeARewriteThatWasNotAnnounced) {
  job.write("metrics.csv", "loss,step\n0.5,1\n");
  ASSERT_EQ(job.lines().size(), 1);

  write_all(open_file(folder.path() / "metrics.csv", O_WRONLY | O_TRUNC),
            "acc,loss,step\n,0.5,1\n0.75,,2\n", "metrics.csv");

  EXPECT_THAT(job.lines(), ElementsAre("step:1,loss:0.5", "step:2,acc:0.75"));
}

TEST_F(CsvLogs, KeepTheRowsOfAFileThatIsReplacedOrRemoved) {
  job.write("log.csv", "epoch,loss\n0,3\n");
  job.write("log.csv", "epoch,loss\n0,2\n");
  job.remove("log.csv");

  EXPECT_THAT(job.lines(), ElementsAre("epoch:0.0,loss:3.0", "epoch:0.0,loss:2.0"));
}

TEST_F(CsvLogs, LeaveOutWhatAnEarlierRunWrote) {
  folder.write("appended.csv", "epoch,loss\n0,9\n1,0.");
  folder.write("extended.csv", "epoch,acc\n0,8\n");
  folder.write("replaced.csv", "epoch,f1\n0,7\n");

  job.append("appended.csv", "0,1\n");
  job.read("extended.csv");
  job.write("extended.csv", "epoch,acc\n0,8\n0,2\n");
  job.write("replaced.csv", "epoch,f1\n0,7\n");

  EXPECT_THAT(job.lines(),
              ElementsAre("epoch:0.0,loss:1.0", "acc:2.0,epoch:0.0", "epoch:0.0,f1:7.0"));
}

TEST_F(CsvLogs, LeaveOutOtherTrialsRowsThatAreWrittenBackInAnotherOrder) {
  folder.write("summary.csv", "epoch,acc\n9,0.75\n9,0.25\n");
  folder.write("baseline.csv", "epoch,acc\n8,0.125\n9,0.5\n");

  job.read("baseline.csv");
  job.read("summary.csv");
  job.write("summary.csv", "epoch,acc\n9,0.75\n9,0.5\n9,0.25\n");

  EXPECT_THAT(job.lines(), ElementsAre("acc:0.5,epoch:9.0"));
}

TEST_F(CsvLogs, MayHaveTheIndexOfPandasAndTimes) {
  job.write("log.csv", ",epoch,acc,took,at\n0,1,0.5,0:00:12,2025-03-01 12:00:00\n");

  EXPECT_THAT(job.lines(), ElementsAre("acc:0.5,epoch:1.0"));
}

TEST_F(CsvLogs, AreNamedAfterTheirSplitsEvenIfOneIsStillEmpty) {
  job.write("val.log", "");
  job.write("train.log", "epoch\tacc\n1\t0.75\n");
  ASSERT_THAT(job.lines(), ElementsAre("epoch:1.0,train/acc:0.75"));
  job.write_more("val.log", "epoch\tacc\tval_f1\n1\t0.5\t0.25\n");

  EXPECT_EQ(job.lines().back(), "epoch:1.0,val/acc:0.5,val_f1:0.25");
  EXPECT_THAT(job.warnings(), IsEmpty());
}

TEST_F(CsvLogs, KeepAColumnApartFromTheFirstOfItsName) {
  job.write("train/log.csv", "epoch,acc\n1,0.75\n");
  job.write("ema.csv", "epoch,acc\n1,0.25\n");
  ASSERT_THAT(job.lines(), ElementsAre("acc:0.75,epoch:1.0", "ema/acc:0.25,epoch:1.0"));
  job.write("test/log.csv", "epoch,acc\n1,0.5\n");

  EXPECT_EQ(job.lines().back(), "epoch:1.0,test/acc:0.5");
  EXPECT_THAT(job.warnings(), ElementsAre(HasSubstr("'ema/acc'"), HasSubstr("'test/acc'")));
}

TEST_F(CsvLogs, GoOnInALongerCopyAndInTheNextFold) {
  job.write("fold1.csv", "epoch,acc\n1,1\n");
  job.write("tmpxyz.csv", "epoch,acc\n1,1\n2,2\n");
  job.write("moved/fold2.csv", "epoch,acc\n1,3\n");

  EXPECT_THAT(job.lines(),
              ElementsAre("acc:1.0,epoch:1.0", "acc:2.0,epoch:2.0", "acc:3.0,epoch:1.0"));
  EXPECT_THAT(job.warnings(), IsEmpty());
}

TEST_F(CsvLogs, SkipDamagedRows) {
  job.write("log.csv", "epoch,loss\n0,1,5\n1\n\n2,\"3\n3,0.5\n4,oops\n5,0.25\n");

  EXPECT_THAT(job.lines(), ElementsAre("epoch:3.0,loss:0.5", "epoch:4.0", "epoch:5.0,loss:0.25"));
}

TEST_F(CsvLogs, AreNotConfusedWithOtherTables) {
  job.write("results.csv", "lr,loss\n0.1,1\n");
  job.write("batches.csv", "epoch,batch,loss\n0,0,1\n");
  job.write("train.log", "epoch 1, loss 0.5\nepoch 2, loss 0.4\n");

  EXPECT_THAT(job.lines(), IsEmpty());
  EXPECT_THAT(job.warnings(), IsEmpty());
}

TEST_F(CsvLogs, MayHaveBooleansAndText) {
  job.write("log.csv", "epoch,acc,is_best,saved\n0,0.5,True,a.pt\n1,0.25,False,\n");

  EXPECT_THAT(job.lines(), ElementsAre("acc:0.5,epoch:0.0", "acc:0.25,epoch:1.0"));
}

TEST_F(CsvLogs, NameAValueAfterTheSplitInItsRow) {
  job.write("log.csv", "epoch,phase,loss,note\n0,Train,1,a\n0,val,2,b\n");

  EXPECT_THAT(job.lines(), ElementsAre("epoch:0.0,train/loss:1.0", "epoch:0.0,val/loss:2.0"));
}

TEST_F(CsvLogs, AreLeftAloneIfOtherTextTellsAnEpochsRowsApart) {
  job.write("samples.csv", "epoch,file,loss\n0,a.png,1\n0,b.png,2\n1,a.png,3\n");

  EXPECT_THAT(job.series("loss"), IsEmpty());
}

TEST_F(CsvLogs, ReportAValueOnceThoughEarlierRowsChangeOrMove) {
  job.write("log.csv", "epoch,acc,best\n0,2,2\n");
  job.write("log.csv", "epoch,acc,best\n0,2,3\n1,3,3\n");
  job.write("log.csv", "epoch,acc,best\n2,1,3\n0,2,3\n1,3,3\n");
  job.write("log.csv", "epoch,acc,best,new\n1,3,3,0\n2,1,3,0\n3,3,3,0\n");

  EXPECT_THAT(job.series("acc"), ElementsAre(2, 3, 1, 3));
  EXPECT_EQ(job.series("best").back(), 3);
}

TEST_F(CsvLogs, ReportAllOfAFoldThatEndsAsTheLastOneBegan) {
  job.write("log.csv", "epoch,acc\n0,1\n1,2\n2,3\n");
  job.write("log.csv", "epoch,acc\n0,4\n1,2\n");

  EXPECT_THAT(job.series("acc"), ElementsAre(1, 2, 3, 4, 2));
}

TEST_F(CsvLogs, GiveEachTrialItsOwnRowsIfTheyAppendInTurn) {
  LoggingJob other(csv_logs, folder);
  job.append("log.csv", "epoch,model,loss\n0,a,1\n");
  other.append("log.csv", "0,b,10\n");
  job.append("log.csv", "1,a,2");
  other.append("log.csv", "\n1,b,20\n");
  other.append("log.csv", "2,b,30\n");
  job.append("log.csv", "2,a,3\n");

  EXPECT_THAT(job.series("loss"), ElementsAre(1, 2, 3));
  EXPECT_THAT(other.series("loss"), ElementsAre(10, 20, 30));
  EXPECT_THAT(job.warnings(), IsEmpty());
}

TEST_F(CsvLogs, GiveNoValueIfTwoTrialsHaveOneOpenAtOnce) {
  job.append("log.csv", "epoch,loss\n0,1\n");
  const Fd held = open_file(folder.path() / "log.csv", O_WRONLY | O_APPEND);
  ASSERT_THAT(job.series("loss"), ElementsAre(1));
  {
    LoggingJob other(csv_logs, folder);
    other.append("log.csv", "0,2\n");
    EXPECT_THAT(other.lines(), IsEmpty());
  }
  job.write_more("log.csv", "1,3\n");

  EXPECT_THAT(job.series("loss"), IsEmpty());
  EXPECT_THAT(job.warnings(), ElementsAre(HasSubstr("several trials write into one log.csv")));
}

using TrainerStates = LoggerTest<trainer_states>;

std::string trainer_state(const std::vector<std::string>& losses) {
  std::vector<std::string> entries;
  for (const std::string& loss : losses) {
    entries.push_back(fmt::format("    {{\n      \"loss\": {},\n      \"step\": {}\n    }}", loss,
                                  10 * (entries.size() + 1)));
  }
  return fmt::format(
      "{{\n  \"epoch\": 9.0,\n  \"log_history\": [\n{}\n  ],\n  \"max_steps\": 90\n}}\n",
      join(entries, ",\n"));
}

TEST_F(TrainerStates, GiveEachEntryOnceAndWhole) {
  job.write("checkpoint-10/trainer_state.json", "");
  job.write_bytewise("checkpoint-10/trainer_state.json", trainer_state({"0.25"}));
  job.write("checkpoint-20/trainer_state.json", trainer_state({"0.25", "NaN"}));
  const std::string last = trainer_state({"0.25", "NaN", "0.125"});
  job.write("checkpoint-30/trainer_state.json", last.substr(0, last.find("125")));

  EXPECT_THAT(job.lines(), ElementsAre("step:10,loss:0.25", "step:20,loss:nan"));
}

TEST_F(TrainerStates, LeaveOutTheHistoryThatWasResumedFrom) {
  folder.write("checkpoint-10/trainer_state.json", trainer_state({"3"}));

  job.read("checkpoint-10/trainer_state.json");
  job.write("checkpoint-30/trainer_state.json", trainer_state({"3", "}{", "1"}));

  EXPECT_THAT(job.lines(), ElementsAre("step:30,loss:1.0"));
}

using MlflowFiles = LoggerTest<mlflow_files>;

TEST_F(MlflowFiles, AreReadInTheOrderOfTheirLogging) {
  const Path metrics = Path("mlruns/0") / std::string(32, 'a') / "metrics";
  folder.write(metrics / "epoch", "50 7 7\n");

  job.append(metrics / "val/acc", "100 0.5 1\nbroken\n200 inf 2\n200 inf 2\n300 0.9 3");
  job.append(metrics / "epoch", "100 0.0 1\n200 1.0 2 digits 3fa2\n");

  EXPECT_THAT(job.lines(),
              ElementsAre("step:1,epoch:0.0,val/acc:0.5", "step:2,epoch:1.0,val/acc:inf"));
  EXPECT_FALSE(mlflow_files.has_file("/mlruns/0/models/m-" + std::string(32, 'a') + "/metrics/a"));
  EXPECT_FALSE(mlflow_files.has_file("/" / metrics / "system/cpu_utilization_percentage"));
}

using MlflowDatabase = LoggerTest<mlflow_database>;

TEST_F(MlflowDatabase, ThatIsDamagedOrMissingGivesNothing) {
  folder.write("mlflow.db", std::string("SQLite format 3\0", 16) + std::string(5000, 'x'));

  for (const char* journal : {"mlflow.db-journal", "other.db-journal"}) {
    job.append(journal, "");
    job.remove(journal);
  }

  EXPECT_THAT(job.lines(), IsEmpty());
  EXPECT_FALSE(path_exists(folder.path() / "other.db"));
}

using TensorBoard = LoggerTest<tensorboard_events>;

std::string with_checksum(const std::string& bytes) {
  boost::crc_optimal<32, 0x1EDC6F41, 0xFFFFFFFF, 0xFFFFFFFF, true, true> crc;
  crc.process_bytes(bytes.data(), bytes.size());
  return bytes + raw(std::rotr(static_cast<std::uint32_t>(crc.checksum()), 15) + 0xA282EAD8U);
}

std::string event_record(const std::string& event) {
  return with_checksum(raw(event.size())) + with_checksum(event);
}

std::string scalar_event(const std::string& tag, float value, std::uint64_t step) {
  const std::string summary = bytes_field(1, bytes_field(1, tag) + '\x15' + raw(value));
  return event_record(integer_field(2, step) + bytes_field(5, summary));
}

constexpr const char* events = "events.out.tfevents.1.host";

TEST_F(TensorBoard, WaitsForTheRestOfAnEvent) {
  const std::string bytes = scalar_event("acc", 0.9F, 1) + scalar_event("acc", 0.95F, 2);
  job.write(events, "");

  job.write_bytewise(events, bytes.substr(0, bytes.size() - 1));
  EXPECT_THAT(job.lines(), ElementsAre("step:1,acc:0.9"));
  job.write_more(events, bytes.substr(bytes.size() - 1));
  EXPECT_THAT(job.lines(), ElementsAre("step:1,acc:0.9", "step:2,acc:0.95"));
}

TEST_F(TensorBoard, ReadsTheTensorsOfTensorFlow) {
  // TensorFlow 2.22 wrote these for scalar("accuracy", 0.9, 3) and text("note", "1", 3).
  job.write(events,
            hex_to_bytes("3200000000000000241956ec09a8c3cf412aceda4110032a250a230a0861636375726163"
                         "79420a0801120022046666663f4a0b0a090a077363616c61727360f131d5"
                         "2800000000000000ff70164a0934d8cf412aceda4110032a1b0a190a046e6f7465420708"
                         "0712004201314a080a060a047465787494c658c8"));

  EXPECT_THAT(job.lines(), ElementsAre("step:3,accuracy:0.9"));
}

TEST_F(TensorBoard, LosesOnlyTheEventThatIsDamaged) {
  for (std::size_t i = 0; i < scalar_event("acc", 2, 2).size(); ++i) {
    std::string damaged = scalar_event("acc", 2, 2);
    ++damaged[i];
    LoggingJob one(tensorboard_events, folder);

    one.write(events, scalar_event("acc", 1, 1) + damaged + scalar_event("acc", 3, 3));

    EXPECT_THAT(one.lines(), ElementsAre("step:1,acc:1.0", "step:3,acc:3.0")) << "byte " << i;
  }
}

TEST_F(TensorBoard, GivesNoStepWhereTheScriptGaveNone) {
  job.write(events, scalar_event("hp_metric", -1, 0) + scalar_event("acc", 1, 0) +
                        scalar_event("acc", 2, 0));

  EXPECT_THAT(job.lines(), ElementsAre("step:0,acc:1.0", "acc:2.0"));
}

TEST_F(TensorBoard, LeavesOutCopiesAndOldFilesThatAreUnpacked) {
  const std::string begun_in_2001 = event_record('\x09' + raw(1e9) + bytes_field(3, "version"));
  job.write("model/events.out.tfevents.0.other", begun_in_2001 + scalar_event("acc", 9, 9));
  job.write(events, scalar_event("acc", 1, 1));
  job.read(events);
  job.write(Path("artifacts") / events, scalar_event("acc", 1, 1));

  EXPECT_THAT(job.lines(), ElementsAre("step:1,acc:1.0"));
}

TEST_F(TensorBoard, WarnsIfATagWasNamedBeforeTheSecondSplitHadAWriter) {
  job.write(Path("train") / events, scalar_event("loss", 1, 1));
  ASSERT_THAT(job.lines(), ElementsAre("step:1,loss:1.0"));
  job.write(Path("val") / events, scalar_event("loss", 2, 1));

  EXPECT_EQ(job.lines().back(), "step:1,val/loss:2.0");
  EXPECT_THAT(job.warnings(), ElementsAre(HasSubstr("another is 'val/loss'")));
}

std::string purge_event(std::uint64_t step) {
  return event_record(integer_field(2, step) + bytes_field(7, integer_field(1, 1)));
}

std::string hparams_event(const std::string& tag) {
  const std::string experiment = bytes_field(5, bytes_field(1, bytes_field(2, tag)));
  const std::string plugin = bytes_field(1, "hparams") + bytes_field(2, bytes_field(2, experiment));
  return event_record(bytes_field(5, bytes_field(1, bytes_field(9, bytes_field(1, plugin)))));
}

TEST_F(TensorBoard, PurgesOnlyItsOwnFolderFromThatStepOn) {
  job.write(Path("a") / events,
            scalar_event("acc", 1, 1) + scalar_event("acc", 2, 2) + scalar_event("acc", 9, 3));
  job.write(Path("b") / events, scalar_event("f1", 7, 3));
  job.write("a/events.out.tfevents.2.host", purge_event(2) + scalar_event("acc", 2, 2));

  EXPECT_THAT(job.series("acc"), ElementsAre(1, 2));
  EXPECT_THAT(job.series("f1"), ElementsAre(7));
}

TEST_F(TensorBoard, CountsAValueForHparamsOnlyIfTheMetricHasNoOther) {
  const auto add_hparams = [this](const Path& run, const std::string& tag, float value) {
    job.write(run / events, hparams_event(tag) + scalar_event(tag, value, 0));
  };
  add_hparams("17.1", "acc", 0);
  job.write(events, scalar_event("acc", 1, 1) + scalar_event("acc", 2, 2));
  add_hparams("named", "acc", 9);
  add_hparams("17.2", "best", 9);

  EXPECT_THAT(job.series("acc"), ElementsAre(1, 2));
  EXPECT_THAT(job.series("best"), ElementsAre(9));
  EXPECT_THAT(job.warnings(), IsEmpty());
}

TEST_F(TensorBoard, LeavesOutWhatLightningLogsForHparams) {
  job.write(events, scalar_event("loss", 0, 0) + hparams_event("loss") +
                        scalar_event("loss", 2, 5) + scalar_event("loss", 3, 9) +
                        scalar_event("loss", 2, 0) + hparams_event("loss"));

  EXPECT_THAT(job.series("loss"), ElementsAre(2, 3));
}

TEST_F(TensorBoard, KeepsTheFirstStepOfAMetricThatWasOnlyListedForHparams) {
  job.write(events, hparams_event("acc") + scalar_event("acc", 1, 0) + scalar_event("acc", 2, 1));

  EXPECT_THAT(job.series("acc"), ElementsAre(1, 2));
}

/// The names that one tag gets in each of these folders.
std::string names_in(const std::vector<std::string>& folders, const std::string& tag,
                     const std::string& suffix = "") {
  const ScratchFolder root;
  LoggingJob job(tensorboard_events, root);
  for (std::size_t i = 0; i < folders.size(); ++i) {
    job.write(Path("runs") / folders[i] / (events + suffix), scalar_event(tag, 1, i + 1));
  }
  std::vector<std::string> names;
  for (const std::string& line : job.lines()) {
    names.emplace_back(split(split(line, ',').back(), ':').front());
  }
  return join(names, " ") + (job.warnings().empty() ? "" : " (warned)");
}

TEST(TensorBoardNames, TellApartWhatTheFoldersDo) {
  EXPECT_EQ(names_in({"test"}, "loss"), "loss");
  EXPECT_EQ(names_in({"lr1/train", "lr1/val"}, "loss"), "train/loss val/loss");
  EXPECT_EQ(names_in({"train/lr1", "lr1_test"}, "loss"), "train/loss test/loss");
  EXPECT_EQ(names_in({"train", "validation"}, "epoch_loss", ".v2"), "loss val_loss");
  EXPECT_EQ(names_in({"a", "a/x_y_train", "a/x/y/val"}, "x/y"), "x/y x/y/train x/y/val");
  EXPECT_EQ(names_in({"version_0", "version_1", "version_1/17.5"}, "loss"), "loss loss loss");
  EXPECT_EQ(names_in({"actor", "critic"}, "loss"), "loss critic/loss (warned)");
}

struct WandbRuns : LoggerTest<wandb_runs> {
  WandbRuns() { job.append(run / "logs/debug.log", ""); }

  static std::string piece(char kind, const std::string& bytes) {
    const std::string summed = kind + bytes;
    boost::crc_32_type crc;
    crc.process_bytes(summed.data(), summed.size());
    return raw(static_cast<std::uint32_t>(crc.checksum())) +
           raw(static_cast<std::uint16_t>(bytes.size())) + summed;
  }

  static std::string history(std::uint64_t step, const std::string& key, const std::string& json) {
    return bytes_field(2, bytes_field(1, bytes_field(1, key) + bytes_field(16, json)) +
                              bytes_field(2, integer_field(1, step)));
  }

  static constexpr std::size_t block = 32768;
  const Path run = "wandb/offline-run-20270101_120000-abc";
  const Path log = run / "run-abc.wandb";
  const std::string header{":W&B\xE1\xBE\0", 7};
};

TEST_F(WandbRuns, GiveNumbersButNotMediaOrTheirOwnKeys) {
  job.write_bytewise(log, header + piece(1, history(0, "loss", "NaN")) +
                              piece(1, history(1, "val", R"({"acc": 0.5})")) +
                              piece(1, history(2, "image", R"({"_type": "png", "width": 8})")) +
                              piece(1, history(3, "_runtime", "7")) +
                              piece(1, history(4, "loss", "0.125")).substr(0, 20));

  EXPECT_THAT(job.lines(), ElementsAre("step:0,loss:nan", "step:1,val.acc:0.5"));
}

TEST_F(WandbRuns, JoinARecordThatCrossesBlocks) {
  const std::string record = history(1, "loss", "0.5");
  const std::string filler = piece(1, std::string(block - header.size() - 7 - 7 - 5, '\0'));

  job.write_more(log, header + filler + piece(2, record.substr(0, 5)) + piece(4, record.substr(5)));

  EXPECT_THAT(job.lines(), ElementsAre("step:1,loss:0.5"));
}

TEST_F(WandbRuns, GoOnAtTheNextBlockAfterDamage) {
  std::string bytes = header + piece(1, history(1, "loss", "0.5"));
  bytes[bytes.find("0.5")] = '9';
  bytes.resize(block);

  job.write_more(log,
                 bytes + piece(4, history(2, "loss", "2")) + piece(1, history(3, "loss", "3")));

  EXPECT_THAT(job.lines(), ElementsAre("step:3,loss:3.0"));
}

}  // namespace
}  // namespace sweepq

#include "runner/inheritance.h"

#include <gtest/gtest.h>

#include "support/scratch_folder.h"

namespace sweepq {
namespace {

TEST(Inheritance, ACopyKeepsTimesAndLinksButNotTheResult) {
  const ScratchFolder scratch;
  const Path parent = scratch.path() / "parent";
  const Path child = scratch.path() / "child";
  const Path saved = scratch.write("parent/out/3.ckpt", "weights");
  scratch.write("parent/metrics.json", "{}");
  scratch.write(".child.part/left-by-a-crash", "");
  fs::create_symlink(saved, parent / "out/last.ckpt");
  fs::last_write_time(saved, fs::last_write_time(saved) - std::chrono::hours(1));

  copy_trial_folder(parent, child);

  EXPECT_EQ(list_folder(child), std::vector<std::string>{"out"});
  EXPECT_EQ(fs::last_write_time(child / "out/3.ckpt"), fs::last_write_time(saved));
  EXPECT_EQ(fs::read_symlink(child / "out/last.ckpt"), "3.ckpt");
  EXPECT_FALSE(fs::equivalent(child / "out/3.ckpt", saved));
}

TEST(Inheritance, LogsAndCutOffCheckpointsAreNoSavedWork) {
  const ScratchFolder trial;
  const Path config = trial.write("config.yaml", "lr: 1");
  trial.write("train.log", "epoch 1");
  EXPECT_FALSE(holds_saved_work(trial.path(), std::nullopt, config));

  trial.write("progress.txt", "1");
  EXPECT_TRUE(holds_saved_work(trial.path(), std::nullopt, config));
  EXPECT_FALSE(holds_saved_work(trial.path(), trial.write("last.pt", "PK\3\4 ten"), config));
  EXPECT_TRUE(holds_saved_work(trial.path(), trial.write("last.pt", "PK\3\4 PK\5\6"), config));
}

TEST(Inheritance, ASettingIsFoundByItsNameAndItsWholeValue) {
  const ScratchFolder trial;
  trial.write("state.json", R"({"decay": 0.12345, "loss": 0.54321})");
  const auto has = [&](double value, TimePoint since = {}) {
    return has_saved_setting(trial.path(), {}, since, "optim.decay", value);
  };

  EXPECT_TRUE(has(0.12345));
  EXPECT_FALSE(has(0.1234));
  EXPECT_FALSE(has(0.54321));
  EXPECT_FALSE(has(0.12345, wall_time() + std::chrono::hours(1)));
}

}  // namespace
}  // namespace sweepq

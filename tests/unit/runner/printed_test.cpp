#include <cmath>
#include <map>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "runner/metric_text.h"

namespace sweepq {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

/// The last value of each series.
using LastValues = std::map<std::string, double>;

/// Those that the first of the names fits best.
LastValues best_fits(std::string_view log, const std::vector<std::string>& names) {
  std::vector<MetricFinder> finders;
  for (const std::string& name : names) {
    finders.emplace_back(name, "");
  }
  std::map<Fit, LastValues> by_fit;
  LogScanner(finders).scan(log, [&](const PrintedLine& line) {
    for (const PrintedValue& printed : line.values) {
      if (printed.finder == 0) {
        by_fit[printed.fit][std::string(printed.series)] = printed.value;
      }
    }
  });
  return by_fit.empty() ? LastValues{} : by_fit.rbegin()->second;
}

LastValues all_series(std::string_view log) {
  LastValues series;
  LogScanner::of_all_series().scan(log, [&](const PrintedLine& line) {
    for (const PrintedValue& printed : line.values) {
      series[std::string(printed.series)] = printed.value;
    }
  });
  return series;
}

/// Without their text and values, which do not last.
std::vector<PrintedLine> lines_with_loss(std::string_view log) {
  std::vector<PrintedLine> lines;
  LogScanner({MetricFinder("loss", "")}).scan(log, [&](const PrintedLine& line) {
    lines.push_back({{}, {}, line.epoch, line.step, line.rank, line.is_redraw});
  });
  return lines;
}

struct Reading {
  const char* name;
  double value;
  const char* log;
};

void expect_read(std::initializer_list<Reading> readings) {
  for (const auto& [name, value, log] : readings) {
    EXPECT_THAT(best_fits(log, {name}),
                ElementsAre(testing::Pair(testing::_, testing::DoubleEq(value))))
        << name << " in " << log;
  }
}

void expect_unread(const char* name, std::initializer_list<const char*> logs) {
  for (const char* log : logs) {
    EXPECT_THAT(best_fits(log, {name}), IsEmpty()) << name << " in " << log;
  }
}

TEST(LogScanner, ReadsANameAndANumberWithAnyUsualLink) {
  expect_read({
      {"loss", 0.25, "it 40 loss 0.25 lr 0.1"},
      {"reward", 200, "reward 200 length 31"},
      {"ppl", 88.5, "| end of epoch  4 | ppl    88.50 |"},
      {"loss", 0.25, "loss - 0.25"},
      {"loss", 0.25, "loss -> 0.25"},
      {"loss", 0.25, "The loss is 0.25."},
      {"accuracy", 91, "It has an accuracy of 91% now"},
      {"f1", 0.5, "**f1**: 0.5"},
      {"准确率", 0.5, "第3轮 准确率：0.5"},
      {"loss", 0.5, "训练loss: 0.5"},
      {"loss", 0.5, "📉loss=0.5"},
  });
}

TEST(LogScanner, ReadsNamesOfAnyShape) {
  expect_read({
      {"mAP@0.5:0.95", 0.4, "mAP@0.5: 0.6, mAP@0.5:0.95: 0.4"},
      {"mAP@0.5", 0.6, "mAP@0.5:0.6 mAP@0.5:0.95:0.4"},
      {"R@10", 0.7, "R@1:0.2 R@10:0.7"},
      {"2d_loss", 3, "step 1 2d_loss: 3"},
      {"5-fold auc", 0.8, "5-fold auc: 0.8"},
      {"layer 2 norm", 7, "layer 1 norm: 6 layer 2 norm: 7 layer 3 norm: 8"},
      {"time (ms)", 12, "time (ms): 12"},
      {"kept%", 0.4, "kept%: 0.4"},
      {"w[0]", 4, "w[0] = 4"},
      {"summary: size", 9, "summary: size = 9"},
      {"#params", 9, "#params: 9"},
  });
}

TEST(LogScanner, ReadsANameThatMoreWordsFollow) {
  expect_read({
      {"accuracy", 61, "Accuracy of the net on the 500 test images: 61 %"},
      {"loss", 0.2, "Loss at step 10: 0.4\nLoss at step 20: 0.2"},
      {"loss", 0.2, "Loss after 10 steps: 0.4\nLoss after 20 steps: 0.2"},
      {"val_loss", 0.6, "loss (train): 0.4, loss (val): 0.6"},
      {"val_loss", 0.6, "loss: 0.6 (val), loss: 0.4 (train)"},
      {"error", 7.5, "error [%]: 7.5"},
  });
}

TEST(LogScanner, ReadsNumbersAsTheyArePrinted) {
  expect_read({
      {"x", 0.5, "x: tensor([0.5000], grad_fn=<MeanBackward0>)"},
      {"x", 0.5, "x: tf.Tensor(0.5, shape=(), dtype=float32)"},
      {"x", 0.5, "x: <tf.Tensor: shape=(), dtype=float32, numpy=0.5>"},
      {"x", 0.5, "x=Array(0.5, dtype=float32)"},
      {"x", 7, "x [a] x=[[7.]]"},
      {"x", -0.5, "x: −0.5 ± 0.1"},
      {"x", 0.75, "x: 0,75"},
      {"x", 1'200'000, "x: 1.2M"},
      {"x", 1500.5, "x: $1,500.50"},
      {"x", 0.12345678901234568, "x: 0.12345678901234568"},
      {"x", 3723.5, "x = 1:02:03.5"},
      {"x", 90, "x: 1m 30s"},
      {"x", 3720, "x: 1h2m"},
      {"x", 12, "x: 12ms/step"},
  });
  expect_unread("x", {"x: [0.1, 0.2]", "x: tensor([0.1 0.2])", "x: 2031-04-05", "x[3]", "x >= 3"});
}

TEST(LogScanner, TakesAFractionForAShareOnlyIfItsNameSaysSo) {
  expect_read({
      {"accuracy", 0.75, "Accuracy: 150/200 (75%)"},
      {"val_err", 0.1, "val_err 20 / 200"},
      {"epoch", 3, "Epoch 3/10"},
      {"epoch", 3, "Epoch [3/10], Step [5/60]"},
      {"progress", 30, "progress: 30/100 (30%)"},
  });
  expect_unread("loss", {"train/val loss: 0.4/0.6"});
}

TEST(LogScanner, TakesARunningMeanButNotADeviation) {
  expect_read({
      {"loss", 0.9, "[ 7/50]  Loss 0.10 ( 0.90)  Time 0.3 (0.4)"},
      {"loss", 0.6, "loss: 0.5 (0.6)"},
      {"loss", 2.5, "loss: 0.5 (avg: 2.5)"},
      {"accuracy", 0.95, "Accuracy: 0.95 (0.02)"},
      {"best", 0.41, "best: 0.41 (80)"},
      {"top1", 70.5, "Test: [9/9] Top-1 50.0 (70.1)\n * Top-1 70.5"},
  });
}

TEST(LogScanner, ReadsTables) {
  expect_read({
      {"acc", 0.8, "┃ name ┃ result ┃\n┡━━━━━━╇━━━━━━━━┩\n│ acc  │ 0.8    │"},
      {"f1", 0.7, "| auc | f1 |\n|:---:|:--:|\n| 0.9 | 0.7 |"},
      {"f1", 0.7, "epoch,auc,f1\n0,0.8,0.6\n1,0.9,0.7"},
      {"f1", 0.7, "epoch auc f1\n0 0.8 0.6\nSaved a better model\n1 0.9 0.7"},
      {"val_loss", 0.7, "Epoch  Train Loss  Val Loss  time\n1  0.5  0.7  00:12"},
      {"f1", 0.7, "   epoch  auc   f1\n0      1  0.8  0.6\n1      2  0.9  0.7"},
      {"AP", 0.4, "  Class   N   AP: 100%|███| 2/2 [00:01<00:00]\n  all  9  0.4\n  cat  4  0.3"},
      {"acc", 0.8, "| metric | train | val |\n| acc | 0.9 | 0.8 |\n| f1 | 0.7 | 0.6 |"},
      {"eval/score", 3, "| eval/    |   |\n|    score | 3 |\n| rollout/ |   |\n|    score | 4 |"},
  });
  expect_unread("loss", {"Computing the loss\nfor 3 models", "loss  acc\n1 2 3 4 5"});
}

TEST(LogScanner, KeepsTheRowsOfClassesOrTasksApart) {
  EXPECT_EQ(
      best_fits("        recall  support\n     0    0.5   10\n macro avg  0.6  20", {"recall"}),
      (LastValues{{"0: recall", 0.5}, {"macro avg: recall", 0.6}}));
  EXPECT_EQ(best_fits("|Task|Metric| |Value|\n|sums|em|↑|0.2|\n|maps|em|↑|0.3|", {"em"}),
            (LastValues{{"sums: em", 0.2}, {"maps: em", 0.3}}));
}

TEST(LogScanner, RemembersAHeaderFromOneCallToTheNext) {
  LogScanner scanner({MetricFinder("f1", "")});
  std::vector<double> values;
  for (const char* line : {"auc  f1\n", "0.8  0.6\n", "0.9  0.7\n"}) {
    scanner.scan(line, [&](const PrintedLine& row) { values.push_back(row.values[0].value); });
  }
  EXPECT_THAT(values, ElementsAre(0.6, 0.7));
}

TEST(LogScanner, TakesNoPartOfABarForAValue) {
  expect_unread("epoch",
                {"Epoch: 100%|██████| 5/5 [00:01<00:00]", "Epoch:   0%|      | 0/5 [00:00<?]",
                 "Epoch:  40%|##4   | 2/5", "Epoch: 40% 2/5 [00:01<00:02]",
                 "Epoch: 2it [00:01, 2it/s]", "Epoch 40% ━━━━╸━━━"});
  expect_unread("loss", {" 40%|██  | 2/5 [00:01<00:02, loss=0.1"});
  expect_read({{"acc", 93, "| acc | 93%| 12 |"}, {"acc", 100, "acc: 100% | loss: 0.1"}});
}

TEST(LogScanner, TakesNoSettingOrFileNameForAValue) {
  expect_unread("epoch",
                {"Namespace(data='a', sizes=(1, 2), epoch=5)", "TrainConfig(epoch=5)",
                 "config: {'lr': 0.1, 'epoch': 5}", "Args: lr=0.1, epoch=5",
                 "+ python train.py lr=0.1 epoch=5", "train.py --epoch 5", "Saved /runs/a,epoch=5",
                 "Saved epoch=5-step=80.ckpt", "Saved epoch=5.pt"});
  expect_read({{"acc", 0.9, "params: {'lr': 0.1} acc: 0.9"},
               {"acc", 0.9, "config: lr=0.1 -> acc=0.9"},
               {"loss", 0.5, "Result(loss=0.5, acc=0.9)"},
               {"params", 1200, "params: 1,200"}});
}

TEST(LogScanner, TakesNoNumberOfASentenceForAValue) {
  expect_unread("loss", {"loss improved from 0.5 to 0.4", "Computed the loss 3 times",
                         "loss of 3 models", "loss at step 3 | lr 0.1"});
}

TEST(LogScanner, PrefersEvaluationToTraining) {
  expect_read({
      {"acc", 0.8, "val acc: 0.8 train acc: 0.9"},
      {"acc", 0.8, "Val loss: 0.6 Acc: 0.8\nTrain loss: 0.3 Acc: 0.9"},
      {"acc", 0.8, "acc: 0.9 - val_acc: 0.7\nTest acc: 0.8"},
      {"acc", 0.8, "Validation results:\n  acc: 0.8\nTraining results:\n  acc: 0.9"},
      {"acc", 0.8, "{\n \"test\": {\n  \"acc\": 0.8\n },\n \"acc\": 0.9\n}"},
      {"train_acc", 0.9, "[train] loss 0.3 acc 0.9\n[valid] loss 0.6 acc 0.8"},
  });
}

TEST(LogScanner, PrefersTheVeryNameToALongerOne) {
  expect_read({
      {"acc", 0.8, "acc: 0.9\nbest acc: 0.9\nacc: 0.8\nbest acc: 0.9"},
      {"acc", 0.8, "acc: 0.8, best acc: 0.9"},
      {"loss", 0.5, "loss 0.5, avg loss 0.6, val loss 0.7"},
      {"epoch", 9, "Epoch 9\nbest acc 0.9 at epoch 4\nbest epoch: 4"},
  });
  EXPECT_EQ(best_fits("loss: 0.5\nval loss: 0.7", {"loss", "val loss"}),
            (LastValues{{"loss", 0.5}}));
}

TEST(LogScanner, NamesAnInnerValueByItsOuterKeyToo) {
  const char* log =
      "{'cat': {'f1': 0.5, 'n': 3}, 'dog': {'f1': 0.6}, 'eval_auc': {'auc': 0.7}, 'n': 9}";
  EXPECT_EQ(best_fits(log, {"f1"}), (LastValues{{"cat: f1", 0.5}, {"dog: f1", 0.6}}));
  expect_read({{"cat.n", 3, log}, {"n", 9, log}, {"eval_auc", 0.7, log}});
}

TEST(LogScanner, GivesOneNameToTheSpellingsOfASeries) {
  EXPECT_EQ(best_fits("opt=sgd acc=0.6\na.png acc=0.7\nopt=adam acc=0.8", {"acc"}),
            (LastValues{{"acc", 0.8}}));
  EXPECT_EQ(best_fits("epoch 1 acc: 0.7\nTraining done. Final acc: 0.8", {"acc"}),
            (LastValues{{"acc", 0.8}}));
  EXPECT_EQ(best_fits("epoch 1 test acc: 0.7\nFinal Test acc: 0.8", {"acc"}),
            (LastValues{{"test acc", 0.8}}));
}

TEST(LogScanner, NamesEachOfSeveralSeriesSoThatItCanBeAskedFor) {
  for (const char* log :
       {"Top-1 acc: 1\nTop-5 acc: 2", "top 1 acc 1.0 top 5 acc 2.0",
        "Val set: loss 0.3, acc 1\nTest set: loss 0.4, acc 2",
        "[7]\tvalid_0's acc: 1\tvalid_1's acc: 2", "Class 0: f1 0.5, acc 1\nClass 1: f1 0.5, acc 2",
        "test-clean | acc: 1\ntest-other | acc: 2", "acc on cats: 1\nacc on dogs: 2"}) {
    const LastValues rivals = best_fits(log, {"acc"});
    EXPECT_EQ(rivals.size(), 2U) << log;
    for (const auto& [name, value] : rivals) {
      EXPECT_EQ(best_fits(log, {name}), (LastValues{{name, value}})) << log;
    }
  }
}

TEST(LogScanner, ListsEverySeries) {
  EXPECT_EQ(all_series("Namespace(lr=0.1)\nLoaded 500 images\nEpoch 2/5 train loss 0.5, acc 0.9\n"
                       "Test set: Average loss: 0.7, Accuracy: 3/4\n"),
            (LastValues{{"Epoch", 2},
                        {"train loss", 0.5},
                        {"train: acc", 0.9},
                        {"Test set: Average loss", 0.7},
                        {"Test set: Accuracy", 0.75}}));
}

TEST(LogScanner, FindsTheEpochAndTheStepOfALine) {
  const auto position_in = [](const char* log) {
    const std::vector<PrintedLine> lines = lines_with_loss(log);
    return std::pair(lines.at(0).epoch.value_or(-1), lines.at(0).step.value_or(-1));
  };
  EXPECT_EQ(position_in("Epoch 3/10"), std::pair(3.0, -1.0));
  EXPECT_EQ(position_in("Epoch(val) [3][7/9]"), std::pair(3.0, -1.0));
  EXPECT_EQ(position_in("{'loss': 1, 'epoch': 0.5, 'global_step': 40}"), std::pair(0.5, 40.0));
  EXPECT_EQ(position_in("Epoch-3 loss 1.0"), std::pair(3.0, -1.0));
  EXPECT_EQ(position_in("iter 7: loss 1.0"), std::pair(-1.0, 7.0));
  EXPECT_EQ(position_in("[7]\ttrain loss:1"), std::pair(-1.0, 7.0));
  EXPECT_EQ(position_in("step  loss\n7  0.5"), std::pair(-1.0, 7.0));
  EXPECT_EQ(position_in("loss: 1, time per step: 3, max epoch: 9"), std::pair(-1.0, -1.0));
  EXPECT_EQ(position_in("best loss: 1 (epoch 2)"), std::pair(-1.0, -1.0));
}

TEST(LogScanner, FindsTheRankOfALine) {
  for (const char* log : {"[rank2]: loss 1.5", "[default2]:loss=1", "[1,2]<stdout>:loss=1",
                          "12:00:01 [rank2] loss=1", "Rank 2 | loss 1.5", "[rank: 2] loss=1"}) {
    EXPECT_EQ(lines_with_loss(log).at(0).rank, 2) << log;
  }
  EXPECT_EQ(lines_with_loss("rank=2 loss=1").at(0).rank, std::nullopt);
}

TEST(LogScanner, SaysWhichLinesAreRedraws) {
  for (const char* log : {" 40%|██  | 2/5 [00:01<00:02, loss=1]", "7it [00:01, 5it/s, loss=1]",
                          " 2/5 [==>...] - ETA: 1s - loss: 1", "2/5 ━━━━━ 1s 9ms/step - loss: 1"}) {
    EXPECT_TRUE(lines_with_loss(log).at(0).is_redraw) << log;
  }
  for (const char* log : {"5/5 - 1s - loss: 1", "[2/5 (40%)] loss: 1", "[00:01:02] loss: 1",
                          " 40%|██  | 2/5 [00:01<00:02, 2it/s]loss: 1"}) {
    EXPECT_FALSE(lines_with_loss(log).at(0).is_redraw) << log;
  }
}

TEST(LogScanner, GivesAPatternsValueWithTheStepOfItsLine) {
  std::vector<std::pair<double, double>> points;
  LogScanner({MetricFinder("right", R"(got (\d+))")})
      .scan("got 1\nstep 5 got 2\n", [&](const PrintedLine& line) {
        points.emplace_back(line.step.value_or(-1), line.values[0].value);
      });
  EXPECT_THAT(points, ElementsAre(std::pair(-1.0, 1.0), std::pair(5.0, 2.0)));
}

TEST(LogScanner, KeepsItsPlaceAmongMoreNamesThanItRemembers) {
  std::string line = "Test: ";
  for (int index = 0; index < 3000; ++index) {
    line += "m" + std::to_string(index) + "=1 ";
  }
  EXPECT_EQ(all_series(line).size(), 3000U);
  EXPECT_EQ(best_fits(line + "loss=2", {"loss"}), (LastValues{{"Test: loss", 2}}));
}

TEST(MetricName, FitsWhateverItsCaseAndJoints) {
  for (const char* series : {"val acc", "Val Acc", "val/acc", "val.acc", "VAL-ACC", "ValAcc",
                             "Validation: acc", "acc (val)"}) {
    EXPECT_EQ(fit_of("val_acc", series), Fit::respelled) << series;
  }
  EXPECT_EQ(fit_of("acc1", "Acc@1"), Fit::respelled);
  EXPECT_EQ(fit_of("top1", "Top-1"), Fit::respelled);
  EXPECT_EQ(fit_of("test_loss", "Test set: Average loss"), Fit::respelled);
}

TEST(MetricName, DoesNotFitAPartOfAWord) {
  for (const char* series : {"val_acc", "val/acc", "val.acc", "val-acc", "macc", "acc_top5",
                             "acc@1", "accuracy", "acc gap"}) {
    EXPECT_EQ(fit_of("acc", series), Fit::none) << series;
  }
  EXPECT_EQ(fit_of("val_acc", "train acc"), Fit::none);
  EXPECT_EQ(fit_of("val_acc", "acc"), Fit::none);
  EXPECT_EQ(fit_of("val_acc", "best_val_acc"), Fit::none);
  EXPECT_EQ(fit_of("p_1_0", "p_10"), Fit::none);
}

TEST(MetricName, FitsLessWellWithMoreWords) {
  EXPECT_EQ(fit_of("acc", "test acc"), Fit::evaluation);
  EXPECT_EQ(fit_of("acc", "final acc"), Fit::exact);
  EXPECT_EQ(fit_of("acc", "Val Acc"), Fit::respelled_evaluation);
  EXPECT_EQ(fit_of("acc", "best val acc"), Fit::qualified_evaluation);
  EXPECT_EQ(fit_of("acc", "train acc"), Fit::qualified);
  EXPECT_EQ(fit_of("Acc", "test acc"), Fit::other_case);
}

}  // namespace
}  // namespace sweepq

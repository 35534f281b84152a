// Lets the benchmarks call `method: auto` with no controller in between. It is given a spec that
// minimises, the length of a training in steps, the budget and the cost of a launch in seconds, and
// 1 if trials may pause. Each line of input is answered at once, as JSON:
//
//   ask                    [N, POINT] to start or resume the Nth point, or null if there is no work
//   report N LOSS SECONDS  whether the Nth point goes on after one more step

#include <cmath>
#include <iostream>
#include <string>
#include <utility>
#include <vector>

#include "search/auto_search.h"
#include "spec/yaml.h"

namespace sweepq {
namespace {

class AutoDriver {
 public:
  AutoDriver(const Step& step, double length, const Allowance& allowance)
      : step_(step), length_(length), allowance_(allowance) {}

  void serve() {
    // Reading flushes the answers.
    for (std::string verb; std::cin >> verb;) {
      if (verb == "ask") {
        ask();
      } else {
        report();
      }
    }
  }

 private:
  TrainingPlan plan(int places) {
    allowance_.places = places;
    return search_.plan(step_, history_, allowance_);
  }

  void ask() {
    TrainingPlan next = plan(1);
    if (next.new_points.empty() && next.changes.empty()) {
      std::cout << "null\n";
      return;
    }
    const std::size_t index = next.changes.empty() ? history_.size() : next.changes[0].training;
    if (index == history_.size()) {
      history_.push_back({.point = std::move(next.new_points[0]), .loss = NAN, .length = length_});
      reports_.emplace_back();
    }
    history_[index].state = Training::State::running;
    ++history_[index].launches;
    std::cout << '[' << index << ',' << to_json_text(history_[index].point) << "]\n";
  }

  void report() {
    std::size_t index = 0;
    double seconds = 0;
    std::cin >> index;
    Training& training = history_.at(index);
    std::cin >> training.loss >> seconds;
    training.seconds += seconds;
    allowance_.seconds = allowance_.seconds.value() - seconds;
    const auto step = static_cast<double>(reports_[index].size() + 1);
    reports_[index].push_back({step, training.loss});
    training.curve = sample_curve(reports_[index]);
    if (step == length_) {
      training.state = Training::State::finished;
    } else if (AutoSearch::is_due(training.judged_step, step, length_)) {
      for (const TrainingChange& change : plan(0).changes) {
        const bool pauses = change.kind == TrainingChange::Kind::pause;
        history_[change.training].state =
            pauses ? Training::State::paused : Training::State::dropped;
      }
      training.judged_step = step;
    }
    std::cout << (training.state == Training::State::running ? "true\n" : "false\n");
  }

  const Step& step_;
  double length_;
  Allowance allowance_;
  AutoSearch search_;
  std::vector<Training> history_;
  /// All of each training's.
  std::vector<std::vector<CurveSample>> reports_;
};

}  // namespace
}  // namespace sweepq

int main(int argc, char** argv) {
  if (argc != 6) {
    std::cerr << "usage: auto_driver SPEC_TEXT LENGTH BUDGET LAUNCH_COST MAY_PAUSE\n";
    return 2;
  }
  const sweepq::Definition definition{
      .document = sweepq::parse_yaml(argv[1], "spec"), .file = "search.yaml", .folder = "."};
  const sweepq::Allowance allowance{.seconds = std::stod(argv[3]),
                                    .launch_seconds = std::stod(argv[4]),
                                    .may_pause = std::stoi(argv[5]) != 0};
  sweepq::AutoDriver(sweepq::read_experiment(definition).step, std::stod(argv[2]), allowance)
      .serve();
}

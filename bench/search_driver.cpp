// Lets the benchmarks call the samplers and pruners with no controller in between. The argument is
// a spec that minimises. Each line of input is answered at once:
//
//   ask                  a new point, as JSON
//   report N STEP LOSS   whether the Nth point is pruned at this report, as JSON
//   tell N LOSS          nothing; the Nth point has ended, and has failed if LOSS is no number.
//                        With several objectives or `require`, a value for each metric follows N
//   fill N               N random points, a line each, as if they had been asked for
//   cpu                  the CPU milliseconds that the last `ask` took

#include <cmath>
#include <ctime>
#include <iostream>
#include <optional>
#include <string>
#include <vector>

#include "base/units.h"
#include "search/adviser.h"
#include "search/pruner.h"
#include "search/random_sampler.h"
#include "spec/criteria.h"
#include "spec/identity.h"
#include "spec/yaml.h"

namespace sweepq {
namespace {

double cpu_milliseconds() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return (static_cast<double>(now.tv_sec) * 1e3) + (static_cast<double>(now.tv_nsec) / 1e6);
}

double read_number() {
  std::string text;
  std::cin >> text;
  return parse_number(text).value_or(NAN);
}

class Driver {
 public:
  explicit Driver(const Step& step)
      : step_(step), builder_(step.space), sampler_(step.space, step.search, builder_) {
    if (step.prune) {
      pruner_.emplace(*step.prune, step.objective.value());
    }
  }

  void serve() {
    // Reading flushes the answers.
    for (std::string verb; std::cin >> verb;) {
      if (verb == "ask") {
        ask();
      } else if (verb == "report") {
        report(read_observation());
      } else if (verb == "tell") {
        tell(read_observation());
      } else if (verb == "fill") {
        fill(static_cast<int>(read_number()));
      } else {
        std::cout << spent_ << '\n';
      }
    }
  }

 private:
  Observation& read_observation() { return history_.at(static_cast<std::size_t>(read_number())); }

  Params draw() {
    Params point;
    invariant(sampler_.next(point), "the space has more points");
    return point;
  }

  void add(const Params& point) {
    history_.push_back({point});
    std::cout << to_json_text(point) << '\n';
  }

  void ask() {
    const double start = cpu_milliseconds();
    const Params point = step_.search.is_adaptive() ? suggest(step_, history_, 1).at(0) : draw();
    spent_ = cpu_milliseconds() - start;
    add(point);
  }

  void fill(int count) {
    for (int i = 0; i < count; ++i) {
      add(draw());
    }
  }

  void report(Observation& seen) {
    const double step = read_number();
    const double loss = read_number();
    seen.curve.push_back({step, loss});
    seen.was_pruned = pruner_ && pruner_->report({hash_params(seen.point)}, step, loss);
    std::cout << (seen.was_pruned ? "true\n" : "false\n");
  }

  void tell(Observation& seen) {
    seen.state = Observation::State::done;
    Metrics metrics;
    for (const std::string& name : criteria_of(step_)) {
      metrics[name] = read_number();
    }
    seen.loss = metrics.at(step_.objective.value().metric);
    seen.further_losses = losses_of(step_.further_objectives, metrics);
    seen.excesses = excesses_of(step_.search.require, metrics);
    seen.curve = sample_curve(seen.curve);
    if (pruner_) {
      pruner_->finish({hash_params(seen.point)});
    }
  }

  const Step& step_;
  PointBuilder builder_;
  RandomSampler sampler_;
  std::optional<Pruner> pruner_;
  std::vector<Observation> history_;
  double spent_ = 0;
};

}  // namespace
}  // namespace sweepq

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: search_driver SPEC_TEXT\n";
    return 2;
  }
  const sweepq::Definition definition{
      .document = sweepq::parse_yaml(argv[1], "spec"), .file = "search.yaml", .folder = "."};
  sweepq::Driver(sweepq::read_experiment(definition).step).serve();
}

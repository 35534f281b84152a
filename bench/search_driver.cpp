// Lets bench/search.py call the samplers with no controller in between. The argument is a spec.
// Each line of input is answered at once:
//
//   ask             a new point, as JSON
//   tell N LOSS     nothing; the Nth point has ended, and has failed if LOSS is no number
//   fill N          N random points, a line each, as if they had been asked for
//   cpu             the CPU milliseconds that the last `ask` took

#include <ctime>
#include <iostream>
#include <span>
#include <string>
#include <vector>

#include "base/units.h"
#include "search/adviser.h"
#include "search/trials.h"
#include "spec/yaml.h"

namespace sweepq {
namespace {

double cpu_milliseconds() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return (static_cast<double>(now.tv_sec) * 1e3) + (static_cast<double>(now.tv_nsec) / 1e6);
}

void serve(const Step& step) {
  std::vector<Observation> history;
  const auto add = [&history](const Params& point) {
    history.push_back({point});
    std::cout << to_json_text(point) << '\n';
  };
  double spent = 0;
  // Reading flushes the answers.
  for (std::string verb; std::cin >> verb;) {
    if (verb == "ask") {
      const double start = cpu_milliseconds();
      const std::vector<Params> points = suggest(step, history, 1);
      spent = cpu_milliseconds() - start;
      add(points.at(0));
    } else if (verb == "tell") {
      std::size_t index = 0;
      std::string text;
      std::cin >> index >> text;
      const std::optional<double> loss = parse_number(text);
      history.at(index).state = loss ? Observation::State::done : Observation::State::failed;
      history.at(index).loss = loss.value_or(0);
    } else if (verb == "fill") {
      Step random = step;
      random.search.method = Search::Method::random;
      std::cin >> random.search.trials.emplace();
      for_each_trial(random, [&add](const PlannedTrial& trial) { add(trial.params); });
    } else {
      std::cout << spent << '\n';
    }
  }
}

}  // namespace
}  // namespace sweepq

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: search_driver SPEC_TEXT\n";
    return 2;
  }
  const sweepq::Definition definition{
      .document = sweepq::parse_yaml(argv[1], "spec"), .file = "search.yaml", .folder = "."};
  sweepq::serve(sweepq::read_experiment(definition).step);
}

#include "search/start_sampler.h"

#include <set>

#include "search/adviser.h"
#include "search/trials.h"
#include "spec/testing.h"

namespace sweepq {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr std::string_view space = R"(params:
  lr: {log_uniform: [1e-4, 1]}
  layers: {int: [1, 5]}
  decay: [0.1, 0.001]
  opt: {cases: {sgd: {momentum: {uniform: [0, 1]}}, adam: {eps: [1e-8, 1e-6]}}}
  epochs: 3
)";

Step step_with(const std::string& method, const std::string& start, std::string_view keys = space) {
  return step_of("command: t {args}\nminimize: loss\nsearch:\n  method: " + method +
                     "\n  trials: 4\n  start: " + start + "\n" + std::string(keys),
                 "data,size\na,1\nb,2\nc,2\n");
}

/// Each as `name=value` words.
std::vector<std::string> first_points(const Step& step) {
  std::vector<Params> points;
  for_each_trial(step, [&](const PlannedTrial& trial) { points.push_back(trial.params); });
  std::vector<std::string> lines;
  for (const Params& point : step.search.is_adaptive() ? suggest(step, {}, 4) : points) {
    std::string& line = lines.emplace_back();
    for (const Param& param : point) {
      line += (line.empty() ? "" : " ") + param.name + '=' + to_string(param.value);
    }
  }
  return lines;
}

class Start : public testing::TestWithParam<std::string> {};

INSTANTIATE_TEST_SUITE_P(Methods, Start, testing::Values("random", "sobol", "tpe", "bayes"),
                         [](const auto& method) { return method.param; });

TEST_P(Start, ComesFirstWithTheRestFilledIn) {
  const std::string start =
      "[{lr: 3.14159265e-4, decay: 1e-3, layers: 5, momentum: 0.9}, {eps: 1e-6, epochs: 3}, "
      "{eps: 0.000001}]";
  const std::vector<std::string> points = first_points(step_with(GetParam(), start));
  ASSERT_EQ(points.size(), 4U);
  EXPECT_EQ(points[0], "lr=3.14159265e-4 layers=5 decay=0.001 opt=sgd momentum=0.9 epochs=3");
  EXPECT_EQ(points[1], "lr=0.01 layers=3 decay=0.1 opt=adam eps=1e-6 epochs=3");
  EXPECT_EQ(std::set(points.begin(), points.end()).size(), 4U);
}

TEST_P(Start, IsNotTriedAgain) {
  EXPECT_THAT(first_points(step_with(GetParam(), "{a: y}", "params: {a: [x, y]}")),
              ElementsAre("a=y", "a=x"));
}

TEST_P(Start, FindsItsRowAndAvoidsWhatIsExcluded) {
  const std::string keys = "rows: r.csv\nparams: {n: [1, 2, 3]}\nexclude: n > 1";
  EXPECT_EQ(first_points(step_with(GetParam(), "{data: c}", keys)).at(0), "data=c size=2 n=1");
}

TEST_P(Start, MustLieInTheSpace) {
  for (const auto& [start, error] : std::vector<Example>{
           {"\n  - {lr: 0.1}\n  - {lr: 2}", "s.yaml:8: the parameter 'lr' cannot be '2'"},
           {"{layers: 2.5}", "s.yaml:6: the parameter 'layers' cannot be '2.5'"},
           {"{opt: lion}", "the parameter 'opt' cannot be 'lion'"},
           {"{layer: 2}", "s.yaml:6: no parameter is called 'layer'; did you mean 'layers'?"},
           {"{opt: adam, momentum: 0.9}", "s.yaml:6: no point of the space has these values"},
           {"{epochs: 4}", "no point of the space has these values"},
           {"[0.1]", "{lr: 0.001, layers: 4}"}}) {
    EXPECT_THAT(error_of([&] { first_points(step_with(GetParam(), start)); }), HasSubstr(error));
  }
}

TEST(StartOfASearch, GoesOnWithThePointsThatAreLeft) {
  const Step step = step_with("bayes", "[{a: 0.25}, {a: 0.75}]", "params: {a: {uniform: [0, 1]}}");
  const std::vector<Observation> history{{params_of({"a=0.25"})}};
  EXPECT_THAT(suggest(step, history, 1), ElementsAre(params_of({"a=0.75"})));
}

TEST(StartOfAGrid, IsRefused) {
  EXPECT_THAT(error_of([] { step_with("grid", "{a: 1}", "params: {a: [1, 2]}"); }),
              HasSubstr("a grid tries every point"));
}

}  // namespace
}  // namespace sweepq

#include "base/pareto.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "base/random.h"
#include "search/adviser.h"
#include "search/hypervolume.h"
#include "spec/criteria.h"
#include "spec/testing.h"

namespace sweepq {
namespace {

using testing::ElementsAre;
using testing::IsNan;
using testing::UnorderedElementsAreArray;

using Points = std::vector<std::vector<double>>;

Step search_for(const std::string& method, const std::string& objectives,
                const std::string& require = "[]") {
  return step_of("command: t {args}\nparams: {x: {uniform: [0, 1]}, y: {uniform: [0, 1]}}\n" +
                 ("minimize: " + objectives) +
                 ("\nsearch: {trials: 1, method: " + method + ", require: " + require + "}"));
}

/// The x and y of the points after the first 10, which are spread evenly.
Points search(const Step& step, const std::function<Metrics(double x, double y)>& measure,
              int rounds, int at_once = 1) {
  std::vector<Observation> history;
  Points places;
  for (int round = 0; round < rounds; ++round) {
    for (const Params& point : suggest(step, history, at_once)) {
      places.push_back({to_number(point[0].value).value(), to_number(point[1].value).value()});
      const Metrics metrics = measure(places.back()[0], places.back()[1]);
      history.push_back({.point = point,
                         .state = Observation::State::done,
                         .loss = metrics.at("a"),
                         .further_losses = losses_of(step.further_objectives, metrics),
                         .excesses = excesses_of(step.search.require, metrics)});
    }
  }
  return {places.begin() + 10, places.end()};
}

/// Its front is the line y = 0.3.
Metrics trade_off(double x, double y) {
  const double distance = 4 * std::pow(y - 0.3, 2);
  return {{"a", x + distance}, {"b", std::pow(1 - x, 2) + distance}};
}

TEST(ParetoFront, HasThePointsThatNoneDominates) {
  Random random(0);
  for (const std::size_t objectives : {1, 2, 3, 4}) {
    Points points(200, std::vector<double>(objectives));
    for (std::vector<double>& point : points) {
      std::ranges::generate(point, [&] { return static_cast<double>(random.below(12)); });
    }
    std::vector<std::size_t> expected;
    for (std::size_t i = 0; i < points.size(); ++i) {
      if (std::ranges::none_of(points, [&](const std::vector<double>& other) {
            return other != points[i] && std::ranges::equal(other, points[i], std::less_equal());
          })) {
        expected.push_back(i);
      }
    }
    EXPECT_THAT(pareto_front(points), UnorderedElementsAreArray(expected));
  }
}

TEST(Requirement, SaysHowFarEachComparisonIsFromHolding) {
  const auto excesses = [](const std::string& condition) {
    const Metrics metrics{{"ms", 7}, {"val/acc", 0.5}, {"mean(ms, 3)", 6}, {"lost", NAN}};
    return excesses_of(search_for("tpe", "a", '"' + condition + '"').search.require, metrics);
  };
  EXPECT_THAT(excesses("ms < 5"), ElementsAre(2));
  EXPECT_THAT(excesses("1 < ms <= 9 and val/acc >= 0.75"), ElementsAre(-6, -2, 0.25));
  EXPECT_THAT(excesses("mean(ms,3) / ms > 1 or ms == 7"), ElementsAre(-1));
  EXPECT_THAT(excesses("not lost > 1"), ElementsAre(IsNan()));
  EXPECT_THAT(excesses("absent < 1"), ElementsAre(IsNan()));
  EXPECT_THAT(excesses("1 / (ms - 7) < 1"), ElementsAre(IsNan()));
  EXPECT_TRUE(is_feasible(excesses("ms <= 7")));
  EXPECT_FALSE(is_feasible(excesses("ms < 7")));
}

class Gain : public testing::Test {
 protected:
  Step step = search_for("bayes", "a");
  Axes axes{step.space};
  std::vector<Measurement> results{
      {{0.1, 0.1}, 0}, {{0.4, 0.2}, 1}, {{0.5, 0.9}, 2}, {{0.7, 0.6}, 3}, {{0.9, 0.8}, 40}};
  GaussianProcess process{axes, results, results};
  std::vector<HypervolumeGain::Dimension> dimensions{3, {.process = &process, .reference = 4}};
  HypervolumeGain gain{dimensions, {{0, 2, 2}, {2, 0, 2}, {2, 2, 0}, {1, 1, 3}}};

  std::vector<Belief> beliefs_of(const std::vector<double>& losses, double deviation) const {
    std::vector<Belief> beliefs;
    for (const double loss : losses) {
      beliefs.push_back({process.scaled(loss), deviation});
    }
    return beliefs;
  }
};

TEST_F(Gain, OfACertainResultIsTheVolumeThatItAdds) {
  // Of the 36 cells above (1, 1, 0), the front has 25. There are 64 in all.
  EXPECT_NEAR(gain.at(beliefs_of({1, 1, 0}, 1e-9)).value, (36.0 - 25) / 64, 1e-6);
  EXPECT_NEAR(gain.at(beliefs_of({2, 2, 2}, 1e-9)).value, 0, 1e-6);
  EXPECT_NEAR(process.unscaled(process.scaled(17)), 17, 1e-9);
  EXPECT_NEAR(process.unscaled(process.scaled(-3)), -3, 1e-9);
}

TEST_F(Gain, HasTheSlopesThatItClaimsEvenFarOut) {
  constexpr double nudge = 1e-7;
  for (const double loss : {1.5, 30.0}) {
    const std::vector<Belief> beliefs = beliefs_of({loss, loss, loss}, 0.02);
    const Expectation here = gain.at(beliefs);
    for (const auto field : {&Belief::mean, &Belief::deviation}) {
      std::vector<Belief> moved = beliefs;
      moved[1].*field += nudge;
      const double claimed = field == &Belief::mean ? here.by_mean[1] : here.by_deviation[1];
      EXPECT_NEAR((gain.at(moved).value - here.value) / nudge / here.value, claimed / here.value,
                  0.01);
    }
  }
}

class Criteria : public testing::TestWithParam<std::string> {};

INSTANTIATE_TEST_SUITE_P(Methods, Criteria, testing::Values("tpe", "bayes"),
                         [](const auto& method) { return method.param; });

TEST_P(Criteria, SpreadPointsAlongTheWholeFront) {
  for (const int at_once : {1, 5}) {
    Points near = search(search_for(GetParam(), "[a, b]"), trade_off, 50 / at_once, at_once);
    std::erase_if(near, [](const auto& place) { return std::abs(place[1] - 0.3) > 0.1; });
    EXPECT_GE(near.size(), 14U);  // Chance would put 8 of the 40 there.
    for (const double third : {0, 1, 2}) {
      EXPECT_TRUE(std::ranges::any_of(
          near, [third](const auto& place) { return std::floor(place[0] * 3) == third; }));
    }
  }
}

TEST_P(Criteria, FindTheBestThatMeetsACondition) {
  const auto measure = [](double x, double y) {
    return Metrics{{"a", -x - y}, {"size", std::hypot(x, y)}};
  };
  double best = 0;
  for (const std::vector<double>& place :
       search(search_for(GetParam(), "a", "size < 0.5"), measure, 50)) {
    best = std::hypot(place[0], place[1]) < 0.5 ? std::max(best, place[0] + place[1]) : best;
  }
  EXPECT_GT(best, 0.67);  // The most is 0.707.
}

TEST_P(Criteria, FindASmallRegionThatMeetsACondition) {
  const auto measure = [](double x, double y) {
    return Metrics{{"a", x}, {"off", std::hypot(x - 0.8, y - 0.2)}};
  };
  EXPECT_TRUE(std::ranges::any_of(search(search_for(GetParam(), "a", "off < 0.04"), measure, 45),
                                  [](const std::vector<double>& place) {
                                    return std::hypot(place[0] - 0.8, place[1] - 0.2) < 0.04;
                                  }));
}

TEST_P(Criteria, KeepAwayFromFailuresAndExplodedLosses) {
  for (const double bad : {std::nan(""), 1e30}) {
    const auto measure = [bad](double x, double y) {
      return y > 0.6 ? Metrics{{"a", -y}, {"b", bad}} : trade_off(x, y);
    };
    const Points places = search(search_for(GetParam(), "[a, b]"), measure, 40);
    // Chance would put 12 of the 30 there, though it is the best place by `a`.
    EXPECT_LT(std::ranges::count_if(places, [](const auto& place) { return place[1] > 0.6; }), 12)
        << bad;
  }
}

TEST_P(Criteria, GoOnWhereNothingVaries) {
  const auto measure = [](double x, double /*y*/) {
    return Metrics{{"a", 1}, {"b", x}, {"never", 1}, {"always", 1}};
  };
  for (const char* require : {"never < 0", "always > 0"}) {
    EXPECT_EQ(search(search_for(GetParam(), "[a, b]", require), measure, 15).size(), 5U);
  }
}

}  // namespace
}  // namespace sweepq

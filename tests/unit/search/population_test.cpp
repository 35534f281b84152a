#include "search/population.h"

#include <cmath>

#include "search/adviser.h"
#include "spec/ancestry.h"
#include "spec/testing.h"

namespace sweepq {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

constexpr std::string_view mixed_params =
    "params: {lr: {log_uniform: [1e-5, 1]}, drop: [0, 0.1, 0.2], width: [32, 64], opt: [a, b], "
    "layers: {int: [1, 8]}, twice: {expr: 2 * lr}}\n";

Step population_of(std::string_view keys = mixed_params, const std::string& search = "") {
  return step_of(
      "command: t {args}\nminimize: loss\nprogress: {metric: epoch, total: 30}\n"
      "search: {method: pbt" +
      search + "}\n" + std::string(keys));
}

std::vector<Individual> individuals_with(const Step& step, const std::vector<double>& losses) {
  std::vector<Individual> population;
  for (const Params& point : suggest(step, {}, static_cast<int>(losses.size()))) {
    population.push_back({point, losses[population.size()]});
  }
  return population;
}

TEST(Population, TheWorstQuarterGivesWayToChildrenOfTheBest) {
  const Step step = population_of();
  const std::vector<Individual> population = individuals_with(step, {3, 8, 1, 4, 7, 2, 5, 6});

  const std::vector<Offspring> children = breed(step, population, 0);

  ASSERT_THAT(children, SizeIs(2));
  EXPECT_THAT((std::array{children[0].parent, children[1].parent}), ElementsAre(2, 5));
  EXPECT_THAT((std::array{children[0].replaced, children[1].replaced}), ElementsAre(1, 4));
  for (const Offspring& child : children) {
    const Params& parent = population[child.parent].point;
    EXPECT_NE(child.point, parent);
    EXPECT_TRUE(lies_in_space(step, child.point));
    for (const std::string_view name : {"width", "opt", "layers"}) {
      EXPECT_EQ(*find_value(child.point, name), *find_value(parent, name));
    }
  }
}

TEST(Population, NoTrialGivesWayToItsEqual) {
  const Step step = population_of();

  EXPECT_THAT(breed(step, individuals_with(step, {1, 1, 1, 1}), 0), IsEmpty());
}

TEST(Population, DivergedTrialsAndVacanciesAllGetChildren) {
  const Step step = population_of();

  EXPECT_THAT(breed(step, individuals_with(step, {NAN, 1, -HUGE_VAL, 2}), 3), SizeIs(5));
  EXPECT_THAT(breed(step, individuals_with(step, {NAN, NAN}), 3), IsEmpty());
}

TEST(Population, AParentMustHaveSavedItsWork) {
  const Step step = population_of();
  std::vector<Individual> population = individuals_with(step, {1, 2, 3, 4});
  population[0].may_be_parent = false;

  EXPECT_EQ(breed(step, population, 0).at(0).parent, 1);
}

TEST(Population, IsComparedAtEachTenthButTheLast) {
  const Search search = population_of().search;

  EXPECT_NEAR(next_comparison(search, 0, 30).value(), 3, 1e-6);
  EXPECT_NEAR(next_comparison(search, 3, 30).value(), 6, 1e-6);
  EXPECT_NEAR(next_comparison(search, 0.3, 1).value(), 0.4, 1e-6);
  EXPECT_NEAR(next_comparison(search, 26, 30).value(), 27, 1e-6);
  EXPECT_EQ(next_comparison(search, 27, 30), std::nullopt);
}

TEST(Population, OnlyFractionsChangeUnlessOthersAreNamed) {
  EXPECT_THAT(population_of().search.perturb, ElementsAre("drop", "lr"));
  EXPECT_THAT(population_of(mixed_params, ", perturb: layers").search.perturb,
              ElementsAre("layers"));
}

TEST(Population, RefusesWhatItCannotHonour) {
  const auto error = [](std::string_view keys, const std::string& search = "") {
    return error_of([&] { population_of(keys, search); });
  };
  const std::string mixed(mixed_params);

  EXPECT_THAT(error("params: {width: [32, 64]}"), HasSubstr("nothing to change"));
  EXPECT_THAT(error(mixed, ", perturb: [twice]"), HasSubstr("no parameter with several"));
  EXPECT_THAT(error(mixed, ", trials: 1"), HasSubstr("at least 2"));
  EXPECT_THAT(error(mixed, ", interval: 0"), HasSubstr("positive"));
  EXPECT_THAT(error(mixed + "seeds: 2"), HasSubstr("'seeds'"));
  EXPECT_THAT(error(mixed + "prune: median"), HasSubstr("'prune'"));
  EXPECT_THAT(error_of([&] { step_of("command: t {args}\nminimize: x\nsearch: pbt\n" + mixed); }),
              HasSubstr("`progress: {metric: epoch, total: 30}`"));
  EXPECT_THAT(error_of([] { step_of("command: t\nsearch: {trials: 2, interval: 1}"); }),
              HasSubstr("only for `method: pbt`"));
}

/// The first step of each stage, for a child of a trial that was copied at step 4.
std::vector<double> first_steps_with(const std::vector<CurveSample>& childs_curve) {
  const std::vector<CurveSample> curve{{1, 0.9}, {2, 0.8}, {4, 0.6}};
  Ancestry ancestry = Ancestry().followed_by(TrialId{1}, params_of({"lr=1"}), curve);
  ancestry.progress = 4;
  const Params origin = decode_params(encode_params(ancestry.to_origin()));
  std::vector<double> steps;
  for (const ScheduleStage& stage :
       ancestry_in(origin).followed_by(TrialId{2}, params_of({"lr=2"}), childs_curve).stages) {
    steps.push_back(stage.first_step.value());
  }
  return steps;
}

TEST(Ancestry, AStageBeginsWhereItsTrialReallyWentOn) {
  EXPECT_THAT(first_steps_with({{5, 0.5}, {6, 0.4}}), ElementsAre(1, 5));
  EXPECT_THAT(first_steps_with({{3, 0.7}, {4, 0.5}}), ElementsAre(1, 3));
}

TEST(Ancestry, ATrialThatStartsFromNothingHasNoEarlierStage) {
  EXPECT_THAT(first_steps_with({{1, 0.95}, {2, 0.85}}), ElementsAre(1));
}

TEST(Ancestry, AHistoryThatIsPrintedAgainIsNoFreshStart) {
  EXPECT_THAT(first_steps_with({{1, 0.9}, {2, 0.8}, {6, 0.4}}), ElementsAre(1, 4));
}

}  // namespace
}  // namespace sweepq

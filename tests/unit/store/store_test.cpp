#include <set>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/random.h"
#include "base/testing.h"
#include "spec/yaml.h"
#include "store/backups.h"
#include "store/edits.h"
#include "store/folder_moves.h"
#include "store/queries.h"
#include "store/schema.h"
#include "store/submission.h"
#include "store/tickets.h"
#include "store/upkeep.h"
#include "support/scratch_folder.h"

namespace sweepq {
namespace {

constexpr TimePoint noon{24h * 20000};

/// Plays the user and the engine. Trials with the same `x` are the same in every experiment.
class Store : public testing::Test {
 protected:
  struct How {
    DefinitionRow definition;
    std::string file;
    bool force;
  };

  Receipt run(const std::string& name, const std::string& values, const How& how = {},
              bool only_adds = false) {
    const std::string yaml =
        "{name: " + name + ", command: 'echo {x}', max_failures: 2, params: {x: " + values + "}}";
    Experiment experiment =
        read_experiment({.document = parse_yaml(yaml, "s.yaml"), .file = "s.yaml", .folder = "."});
    experiment.only_adds = only_adds;
    DefinitionRow definition = how.definition;
    if (definition.token.empty()) {
      definition.token = std::to_string(++tokens_);
    }
    return submit(db(), workspace_, {{{definition, experiment}}, how.file, how.force}, changes_);
  }

  ExperimentRow experiment(const std::string& name) {
    return steps_of(list_experiments(db()), name).front();
  }
  std::vector<TrialRow> rows(const std::string& name) {
    return list_trials(db(), experiment(name).settings.experiment, 0, 100);
  }

  /// Such as "1 succeeded, 2 waiting", where the numbers are the values of `x`.
  std::string states(const std::string& name) {
    std::string text;
    for (const TrialRow& row : rows(name)) {
      text += (text.empty() ? "" : ", ") + decode_params(row.params).at(0).value.text + ' ';
      text += trial_state_names.of(row.state);
    }
    return text;
  }

  std::vector<SharedTicket> fetch(const std::string& name, int fresh = 100, TimePoint now = noon) {
    const FetchTickets asked{
        {}, experiment(name).settings.experiment, wait_list_of("local", {}), fresh};
    std::vector<SharedTicket> tickets;
    for (const HeldTrial& held : hold_next(db(), asked, now).trials) {
      tickets.push_back(std::make_shared<const Ticket>(held.ticket));
    }
    return tickets;
  }

  SharedTicket launch(const SharedTicket& ticket) {
    record_launch(db(), {.ticket = ticket, .at = noon}, "commit", {});
    return ticket;
  }
  SharedTicket launch_next(const std::string& name) { return launch(fetch(name, 1).at(0)); }

  void end(const SharedTicket& ticket, TrialState state, Duration delay = {}) {
    Verdict verdict{state, ticket->history, delay};
    ++verdict.history.attempts;
    ++verdict.history.launches;
    record_verdict(db(), {ticket, verdict, noon, Outcome{}}, 0, changes_);
  }
  void hand_back(const SharedTicket& ticket) {
    record_verdict(db(), {ticket, {.history = ticket->history}, noon}, 0, changes_);
  }

  EditResult stop(const std::string& name) {
    return sweepq::stop(db(), select(db(), {name}), changes_);
  }
  EditResult retry(const std::string& name, bool stopped_too = false) {
    return sweepq::retry(db(), select(db(), {name}), stopped_too, changes_);
  }
  EditResult clean(const std::string& name) { return sweepq::clean(db(), select(db(), {name})); }

  void expect_true_counters() {
    for (const ExperimentRow& row : list_experiments(db())) {
      Counts counted;
      for (const TrialRow& trial : rows(row.name)) {
        ++counted[trial.replacement.value_or(trial.state)];
      }
      EXPECT_TRUE(counted == row.counts) << row.name << ": " << states(row.name);
    }
  }
  void TearDown() override { expect_true_counters(); }

  Database& db() { return *db_; }
  Changes& changes() { return changes_; }
  const Workspace& workspace() const { return workspace_; }

 private:
  ScratchFolder folder_;
  Workspace workspace_{folder_.path() / ".sweepq"};
  std::unique_ptr<Database> db_ = open_store(":memory:");
  Changes changes_;
  int tokens_ = 0;
};

using enum TrialState;

TEST_F(Store, RunsOnlyWhatIsMissingAfterValuesAreAddedAndReordered) {
  run("a", "[1, 2, 3]");
  end(launch_next("a"), succeeded);
  end(launch_next("a"), failed);
  const Receipt receipt = run("a", "[4, 2, 1]");
  EXPECT_EQ(states("a"), "4 waiting, 2 waiting, 1 succeeded");
  EXPECT_EQ(receipt.asked, 3);
  EXPECT_EQ(receipt.finished, 1);
  EXPECT_EQ(fetch("a").at(1)->history, History{.attempts = 1});
}

TEST_F(Store, RemembersAResultWhileItsPointIsRemoved) {
  run("a", "[1]");
  const SharedTicket ticket = launch_next("a");
  run("a", "[2]");
  EXPECT_FALSE(changes().recalls.at(0).even_if_running);
  end(ticket, succeeded);
  run("a", "[1]", {}, /*only_adds=*/true);
  EXPECT_EQ(states("a"), "2 waiting, 1 succeeded");
}

TEST_F(Store, ReplacesTheTrialsAfterThoseThatStayInPlace) {
  run("a", "[1, 2, 3, 4]");
  stop("a");
  run("a", "[1, 2, 3]");
  EXPECT_EQ(states("a"), "1 waiting, 2 waiting, 3 waiting");
  run("a", "[1, 3, 5, 2]");
  EXPECT_EQ(states("a"), "1 waiting, 3 waiting, 5 waiting, 2 waiting");
  EXPECT_EQ(rows("a").at(0).definition, experiment("a").definition);
}

TEST_F(Store, TakesTheSameTokenOnlyOnce) {
  run("a", "[1]", {.definition = {.token = "t"}});
  end(launch_next("a"), failed);
  EXPECT_EQ(run("a", "[1]", {.definition = {.token = "t"}}).asked, 1);
  EXPECT_EQ(states("a"), "1 failed");
}

TEST_F(Store, RefusesANameThatAnotherFileHas) {
  replace_file(workspace().project() / "one.yaml", "");
  run("a", "[1]", {.file = "one.yaml"});
  EXPECT_THAT(error_of([&] { run("a", "[2]", {.file = "two.yaml"}); }),
              testing::HasSubstr("belongs to one.yaml"));
  EXPECT_EQ(states("a"), "1 waiting");
}

TEST_F(Store, ForceStartsAgainAtAttemptOneInEmptyFolders) {
  run("a", "[1, 2]");
  const SharedTicket finished = launch_next("a");
  end(finished, succeeded);
  const SharedTicket under_way = launch_next("a");
  make_folders(workspace().trial_dir(finished->trial));
  make_folders(workspace().attempt_dir(under_way->attempt()));

  run("a", "[1, 2]", {.force = true});
  EXPECT_TRUE(changes().recalls.back().even_if_running);
  EXPECT_EQ(states("a"), "1 waiting, 2 running");
  end(under_way, stopped);
  move_folders(db(), workspace());
  EXPECT_FALSE(path_exists(workspace().trial_dir(finished->trial)));
  EXPECT_FALSE(path_exists(workspace().attempt_dir(under_way->attempt())));
  EXPECT_EQ(launch_next("a")->attempt(), finished->attempt());
  EXPECT_EQ(launch_next("a")->attempt(), under_way->attempt());
}

TEST_F(Store, PutsATrialOffUntilItIsDueOrTheClockIsSetBack) {
  run("a", "[1]");
  end(launch_next("a"), waiting, 10s);
  EXPECT_EQ(changes().wait_lists.back().due, noon + 10s);
  EXPECT_TRUE(fetch("a", 1, noon + 9s).empty());
  end(fetch("a", 0, noon + 10s).at(0), waiting, 10s);
  EXPECT_EQ(fetch("a", 0, noon - 1h).at(0)->attempt().number, 3);
}

TEST_F(Store, RunsASharedTrialOnceForAsLongAsAnyoneWantsIt) {
  run("a", "[1]");
  run("b", "[1]");
  const SharedTicket ticket = launch_next("a");
  EXPECT_TRUE(fetch("b").empty());
  EXPECT_TRUE(stop("a").recalled.empty());
  EXPECT_EQ(states("b"), "1 running");
  end(ticket, succeeded);
  EXPECT_EQ(states("a"), "1 succeeded");
  EXPECT_EQ(clean("a").trials, 0);
  EXPECT_EQ(rows("b").at(0).attempts, 1);
}

TEST_F(Store, StopWaitsForTheEngineToHandTrialsBack) {
  run("a", "[1, 2, 3]");
  const SharedTicket under_way = launch_next("a");
  const SharedTicket fetched = fetch("a", 1).at(0);
  EXPECT_EQ(stop("a").trials, 3);
  EXPECT_EQ(states("a"), "1 running, 2 waiting, 3 stopped");
  EXPECT_EQ(held_trials(db()).at(0).ends_as, TrialState::stopped);
  EXPECT_THAT(error_of([&] { clean("a"); }), testing::HasSubstr("still waiting or running"));
  end(under_way, waiting);
  hand_back(fetched);
  EXPECT_EQ(states("a"), "1 stopped, 2 stopped, 3 stopped");
  EXPECT_EQ(clean("a").trials, 1);
  EXPECT_TRUE(list_experiments(db()).empty());
}

TEST_F(Store, RunsATrialThatIsAskedForWhileItStops) {
  run("a", "[1]");
  const SharedTicket ticket = launch_next("a");
  stop("a");
  run("a", "[1]");
  end(ticket, stopped);
  EXPECT_EQ(launch_next("a")->attempt().number, 2);
}

TEST_F(Store, RunsATrialThatIsRetriedWhileAnotherExperimentStopsIt) {
  run("a", "[1]");
  run("b", "[1]");
  stop("a");
  const SharedTicket ticket = launch_next("b");
  stop("b");
  retry("a", /*stopped_too=*/true);
  end(ticket, stopped);
  EXPECT_EQ(states("a"), "1 waiting");
}

TEST_F(Store, GivesNoOldReasonForANewStop) {
  run("a", "[1]");
  const SharedTicket first = launch_next("a");
  run("a", "[1]", {.force = true});
  end(first, stopped);
  const SharedTicket second = launch_next("a");
  stop("a");
  end(second, stopped);
  EXPECT_EQ(rows("a").at(0).note, "");
}

TEST_F(Store, RetriesStoppedTrialsOnlyOnRequest) {
  run("a", "[1, 2, 3, 4]");
  end(launch_next("a"), succeeded);
  end(launch_next("a"), failed);
  stop("a");
  retry("a");
  retry(short_name(rows("a").at(3).trial));
  EXPECT_EQ(states("a"), "1 succeeded, 2 waiting, 3 stopped, 4 waiting");
  EXPECT_EQ(experiment("a").settings.failures, 0);
}

TEST_F(Store, CleanLeavesATrialThatStillRunsForAnotherExperiment) {
  run("a", "[1]");
  run("b", "[1]");
  stop("a");
  const SharedTicket ticket = launch_next("b");
  run("b", "[2]");
  clean("a");
  EXPECT_TRUE(is_held(db(), ticket->trial));
}

TEST_F(Store, HaltsAnExperimentAtMaxFailures) {
  run("a", "[1, 2, 3]");
  end(launch_next("a"), failed);
  end(launch_next("a"), failed);
  halt(db(), {experiment("a").settings.experiment, 2}, changes());
  EXPECT_EQ(states("a"), "1 failed, 2 failed, 3 stopped");
}

// The engine has forgotten the wait lists by then, and may have counted attempts that --force
// discarded.
TEST_F(Store, PutsTheEngineRightWhenItHaltsTooEarly) {
  run("a", "[1]");
  changes() = {};
  halt(db(), {experiment("a").settings.experiment, 2}, changes());
  EXPECT_EQ(states("a"), "1 waiting");
  EXPECT_EQ(changes().asked_for.size(), 1U);
  EXPECT_EQ(changes().wait_lists.size(), 1U);
}

class RandomUse : public Store {
 protected:
  void step(Random& random) {
    const std::string name(1, static_cast<char>('a' + random.below(3)));
    const std::string values = random.below(2) == 0 ? "[1, 2, 3]" : "[4, 3]";
    const std::uint64_t choice = random.below(10);
    if (choice < 2 || !db().query("SELECT 1 FROM experiments WHERE name = ?", name).next()) {
      run(name, values, {.force = random.below(3) == 0}, random.below(3) == 0);
    } else if (choice == 2) {
      stop(name);
    } else if (choice == 3) {
      retry(name, random.below(2) == 0);
    } else if (choice == 4 && !experiment(name).is_active()) {
      clean(name);
      successes_.clear();
    } else if (choice < 7) {
      for (const SharedTicket& ticket : fetch(name, 1)) {
        ASSERT_TRUE(live_.emplace(ticket->trial, launch(ticket)).second) << "it is held twice";
      }
    } else if (!live_.empty()) {
      constexpr std::array endings{succeeded, failed, stopped, waiting};
      end(live_.extract(live_.begin()).mapped(), endings.at(random.below(endings.size())));
    }
    expect_every_success_kept();
  }

  void expect_every_success_kept() {
    for (const TrialId trial : successes_) {
      EXPECT_TRUE(state_of(db(), trial) == succeeded ||
                  state_of(db(), backup_of(trial)) == succeeded);
    }
    for (const TrialId trial : db().column<TrialId>(
             "SELECT id FROM trials WHERE state = 'succeeded' AND belongs_to IS NULL")) {
      successes_.insert(trial);
    }
  }

  void finish_everything() {
    EXPECT_EQ(held_trials(db()).size(), live_.size());
    for (const auto& [trial, ticket] : std::exchange(live_, {})) {
      end(ticket, succeeded);
    }
    for (const ExperimentRow& row : list_experiments(db())) {
      for (const SharedTicket& ticket : fetch(row.name)) {
        end(ticket, succeeded);
      }
      EXPECT_FALSE(experiment(row.name).is_active()) << states(row.name);
      clean(row.name);
    }
    successes_.clear();
  }

 private:
  std::set<TrialId> successes_;
  std::map<TrialId, SharedTicket> live_;
};

TEST_F(RandomUse, KeepsTheCountersTrueAndLosesNoTrial) {
  for (std::uint64_t seed = 1; seed <= 40 && !HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Random random(seed);
    for (int steps = 0; steps < 60; ++steps) {
      step(random);
      expect_true_counters();
    }
    finish_everything();
  }
}

}  // namespace
}  // namespace sweepq

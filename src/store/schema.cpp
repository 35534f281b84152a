#include "store/schema.h"

#include <array>

#include <fmt/format.h>

#include "base/privacy.h"
#include "store/old_results.h"

// In the schema, `lane` is a wait list, and `lineup` says whether a step is still being reconciled.

namespace sweepq {
namespace {

/// Entry N takes a store from version N to N + 1. Once released, an entry never changes.
constexpr std::array migrations{R"sql(
-- A row for each step, so that the engine sees a pipeline as several experiments.
CREATE TABLE experiments (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  name TEXT NOT NULL,
  step TEXT NOT NULL,
  place INTEGER,                       -- in its pipeline, or NULL if it was removed from that
  file TEXT NOT NULL,                  -- the spec that claims the name, or ''
  definition INTEGER,                  -- the latest
  priority REAL NOT NULL DEFAULT 1,
  max_parallel INTEGER,
  max_failures INTEGER,
  failures INTEGER NOT NULL DEFAULT 0, -- since it was last asked for
  basis TEXT NOT NULL DEFAULT '{}',    -- what its results depend on; see engine/desired_trials.h
  lineup TEXT,                         -- open, final or stopped; NULL unless the step is deferred
  revision INTEGER NOT NULL DEFAULT 0, -- goes up with each edit that outdates a lineup
  afresh INTEGER NOT NULL DEFAULT 0,   -- the lineup is to reuse no trial
  to_come INTEGER NOT NULL DEFAULT 0,
  remark TEXT NOT NULL DEFAULT '',
  time_used INTEGER NOT NULL DEFAULT 0, -- milliseconds of search.time_limit
  UNIQUE (name, step)
);

-- One for each `run` that some trial still depends on.
CREATE TABLE definitions (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  experiment INTEGER NOT NULL,
  token TEXT NOT NULL UNIQUE,          -- chosen by the client, so that it can ask again safely
  snapshot TEXT NOT NULL,              -- the frozen folder, from the workspace, or ''
  code TEXT NOT NULL,
  change TEXT NOT NULL DEFAULT '',     -- why earlier results would not do
  asked INTEGER NOT NULL DEFAULT 0,    -- these three are the answer to the client
  finished INTEGER NOT NULL DEFAULT 0,
  finished_with_other_code INTEGER NOT NULL DEFAULT 0,
  document TEXT NOT NULL
);

-- An experiment's wish for a trial. A trial that only waits has no other row, so a million of them
-- are written in order.
CREATE TABLE members (
  experiment INTEGER NOT NULL,
  position INTEGER NOT NULL,
  trial INTEGER NOT NULL,
  definition INTEGER NOT NULL,
  lane INTEGER NOT NULL,               -- or -1 while it is withheld
  state TEXT NOT NULL,
  held INTEGER NOT NULL DEFAULT 0,     -- as in trials, repeated for the index
  due INTEGER NOT NULL DEFAULT 0,      -- milliseconds since 1970, or 0 if it was not put off
  note TEXT,                           -- why it was stopped, or is withheld
  params TEXT NOT NULL,
  origin TEXT NOT NULL DEFAULT '',     -- the trials and inputs that it needs
  PRIMARY KEY (experiment, position)
) WITHOUT ROWID;
CREATE UNIQUE INDEX members_by_trial ON members (trial, experiment);
CREATE INDEX members_to_fetch ON members (experiment, lane, due)
  WHERE state = 'waiting' AND held = 0;

-- Counting a million members takes half a second. Whoever inserts or deletes them recounts.
CREATE TABLE counts (
  experiment INTEGER NOT NULL,
  state TEXT NOT NULL,
  trials INTEGER NOT NULL,
  PRIMARY KEY (experiment, state)
) WITHOUT ROWID;
CREATE TRIGGER count_members AFTER UPDATE OF state ON members WHEN old.state != new.state BEGIN
  UPDATE counts SET trials = trials - 1 WHERE experiment = old.experiment AND state = old.state;
  UPDATE counts SET trials = trials + 1 WHERE experiment = new.experiment AND state = new.state;
END;

-- A trial that the engine has held. It outlives its members, so that a point which is removed and
-- added again does not run again.
CREATE TABLE trials (
  id INTEGER PRIMARY KEY,
  state TEXT NOT NULL DEFAULT 'waiting',
  held INTEGER NOT NULL DEFAULT 1,     -- the intent to launch attempt number `attempts + 1`
  afterwards TEXT,                     -- what was asked while it was held; see upkeep.h
  experiment INTEGER NOT NULL,         -- these six are the member's that it was last held for
  position INTEGER NOT NULL,
  definition INTEGER NOT NULL,
  lane INTEGER NOT NULL,
  params TEXT NOT NULL,
  origin TEXT NOT NULL,
  attempts INTEGER NOT NULL DEFAULT 0, -- these five are its History
  launches INTEGER NOT NULL DEFAULT 0,
  retries_used INTEGER NOT NULL DEFAULT 0,
  deferrals INTEGER NOT NULL DEFAULT 0,
  needs_gpu_to_itself INTEGER NOT NULL DEFAULT 0,
  note TEXT,
  reason_to_prune TEXT,
  exit_code INTEGER,
  seconds REAL NOT NULL DEFAULT 0,
  metrics TEXT NOT NULL DEFAULT '{}',
  metrics_key INTEGER NOT NULL DEFAULT 0  -- a hash of what the logs were searched for
);
CREATE INDEX trials_by_experiment ON trials (held, experiment);

CREATE TABLE attempts (
  trial INTEGER NOT NULL,
  number INTEGER NOT NULL,
  launched INTEGER NOT NULL,
  placement TEXT NOT NULL,
  code TEXT NOT NULL,                  -- the commit, and `+` and the name of the diff if any
  outcome TEXT,
  note TEXT,
  PRIMARY KEY (trial, number)
) WITHOUT ROWID;

-- Trials that are forgotten, but whose folders may still be in place.
CREATE TABLE discarded (
  trial INTEGER PRIMARY KEY,
  attempts INTEGER NOT NULL
);
)sql",
                                R"sql(
ALTER TABLE trials ADD repeats INTEGER NOT NULL DEFAULT 0;     -- of its History
ALTER TABLE trials ADD is_spared INTEGER NOT NULL DEFAULT 0;   -- it was pruned, and then retried
ALTER TABLE definitions ADD variables TEXT NOT NULL DEFAULT ''; -- see catalog/retry_variables.h

-- Folders that have yet to follow their trial; see folder_moves.h.
CREATE TABLE moves (
  source INTEGER NOT NULL,
  round INTEGER NOT NULL,              -- no id occurs twice in a round, so it is safe to repeat one
  target INTEGER,                      -- or NULL for the trash
  attempts INTEGER NOT NULL,
  PRIMARY KEY (source, round)
) WITHOUT ROWID;
CREATE INDEX moves_by_target ON moves (target);
INSERT INTO moves SELECT trial, 1, NULL, attempts FROM discarded;
DROP TABLE discarded;

-- The trial that this is the backup or the failed replacement of; see backups.h.
ALTER TABLE trials ADD COLUMN belongs_to INTEGER;
CREATE INDEX trials_by_owner ON trials (belongs_to) WHERE belongs_to IS NOT NULL;
-- It was to be replaced, and that did not succeed.
ALTER TABLE trials ADD COLUMN is_restored INTEGER NOT NULL DEFAULT 0;
-- An input that was not as its id says when it ran, so that the result must not be reused.
ALTER TABLE trials ADD COLUMN changed_input TEXT;

-- The code that attempts ran with. Earlier releases recorded only what git said.
CREATE TABLE code (
  id INTEGER PRIMARY KEY,
  step INTEGER,                        -- its identity, or NULL if that is not known
  hashes TEXT NOT NULL DEFAULT '{}',   -- see code/code_hashes.h
  git TEXT NOT NULL DEFAULT ''
);
ALTER TABLE attempts ADD COLUMN hashes INTEGER;  -- an id in `code`
INSERT INTO code (git) SELECT DISTINCT code FROM attempts WHERE code != '';
UPDATE attempts SET hashes = (SELECT id FROM code WHERE git = attempts.code) WHERE code != '';
ALTER TABLE definitions DROP COLUMN finished_with_other_code;

-- The answers to `on_change`. A trial that is run again for other code has a new id.
CREATE TABLE reruns (
  trial INTEGER NOT NULL UNIQUE,
  original INTEGER NOT NULL,
  step INTEGER NOT NULL                -- its identity
);
CREATE INDEX reruns_by_original ON reruns (original);
CREATE TABLE kept_code (
  experiment INTEGER NOT NULL,
  code INTEGER NOT NULL,
  change TEXT NOT NULL,                -- a hash of what differed from that code
  PRIMARY KEY (experiment, code, change)
) WITHOUT ROWID;
)sql",
                                R"sql(
ALTER TABLE trials ADD COLUMN training TEXT NOT NULL DEFAULT ''; -- see engine/training_record.h
INSERT OR IGNORE INTO counts SELECT id, 'paused', 0 FROM experiments;
)sql"};

}  // namespace

int schema_version() {
  return static_cast<int>(migrations.size());
}

std::unique_ptr<Database> open_store(const Path& file) {
  return open_store(file, file);
}

std::unique_ptr<Database> open_store(const Path& file, const Path& original) {
  auto database = std::make_unique<Database>(file, original);
  try_to_make_private(file);  // SQLite gives the WAL the same mode.
  // Set before the first read, this lets WAL do without shared memory, which NFS does not have.
  database->execute("PRAGMA locking_mode = EXCLUSIVE");
  const int found = database->value<int>("PRAGMA user_version").value_or(0);
  if (found > schema_version()) {
    throw Error(fmt::format("{} has format {}, from a newer sweepq; this one reads up to {}",
                            original.native(), found, schema_version()),
                "upgrade sweepq");
  }
  database->execute(R"sql(
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL;
    PRAGMA temp_store = MEMORY;
    PRAGMA secure_delete = OFF;  -- Debian turns it on. See erase_deleted_data.
    PRAGMA cache_size = -65536;
    PRAGMA journal_size_limit = 8388608;
  )sql");
  for (int version = found; version < schema_version(); ++version) {
    Transaction transaction(*database);
    database->execute(migrations.at(static_cast<std::size_t>(version)));
    if (version == 1) {
      fail_hidden_crashes(*database, Workspace(file.parent_path()));
    }
    database->execute(fmt::format("PRAGMA user_version = {}", version + 1));
    transaction.commit();
  }
  return database;
}

void erase_deleted_data(Database& database) {
  database.execute("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)");
}

}  // namespace sweepq

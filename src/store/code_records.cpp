#include "store/code_records.h"

#include <algorithm>
#include <set>

#include "base/hash.h"
#include "base/json.h"
#include "spec/experiment.h"

namespace sweepq {
namespace {

CodeHashes decode_code(std::string_view text) {
  return parse_as<CodeHashes>(text).value_or(CodeHashes{});
}

TrialCode look_up_code(Database& db, TrialId trial, TrialId original, ExperimentId experiment) {
  TrialCode found{trial, original};
  db.query(R"(SELECT coalesce((SELECT state FROM trials WHERE id = ?1), 'waiting'),
                     (SELECT hashes FROM attempts WHERE trial = ?1 ORDER BY number DESC LIMIT 1),
                     EXISTS (SELECT 1 FROM members WHERE trial = ?1 AND experiment = ?2))",
           trial, experiment)
      .next(found.state, found.code, found.is_member);
  return found;
}

TrialId original_of(Database& db, TrialId trial) {
  return db.value<TrialId>("SELECT original FROM reruns WHERE trial = ?", trial).value_or(trial);
}

/// Trials may read different files, such as a config each, and still be of one version.
CodeHashes disagreements(const CodeHashes& one, const CodeHashes& other) {
  CodeHashes differing;
  for (const auto& [name, hash] : one) {
    if (const auto theirs = other.find(name); theirs != other.end() && theirs->second != hash) {
      differing[name] = hash;
    }
  }
  return differing;
}

}  // namespace

SWEEPQ_JSON_FIELDS(CodeRecord, id, hashes, commit, kept_for)
SWEEPQ_JSON_FIELDS(TrialCode, trial, original, state, code, is_member)

EncodedCode encode_code(std::uint64_t step_identity, const CodeHashes& hashes) {
  if (hashes.empty()) {
    return {};
  }
  std::string text = to_text(hashes);
  return {static_cast<CodeId>(hash_bytes(text, step_identity)), step_identity, std::move(text)};
}

void record_attempt_code(Database& db, AttemptId attempt, const EncodedCode& code) {
  // A job that waited in a queue reads its code when it starts.
  if (code.id != CodeId{} &&
      db.run(R"(UPDATE attempts SET hashes = ?3
                WHERE trial = ?1 AND number = ?2
                  AND (hashes IS NULL OR (SELECT state FROM trials WHERE id = ?1) = 'queued'))",
             attempt.trial, attempt.number, code.id) > 0 &&
      !db.query("SELECT 1 FROM code WHERE id = ?", code.id).next()) {
    db.run("INSERT INTO code (id, step, hashes) VALUES (?, ?, ?)", code.id, code.step_identity,
           code.hashes);
  }
}

void record_changed_input(Database& db, TrialId trial, const std::string& name) {
  db.run("UPDATE trials SET changed_input = ? WHERE id = ?", name, trial);
}

std::vector<CodeRecord> list_code(Database& db, std::uint64_t step_identity,
                                  ExperimentId experiment) {
  std::vector<CodeRecord> records;
  Rows rows =
      db.query("SELECT id, hashes, git FROM code WHERE step = ? OR step IS NULL", step_identity);
  CodeRecord record;
  for (std::string hashes; rows.next(record.id, hashes, record.commit);) {
    record.hashes = decode_code(hashes);
    record.kept_for = db.column<std::string>(
        "SELECT change FROM kept_code WHERE experiment = ? AND code = ?", experiment, record.id);
    records.push_back(record);
  }
  return records;
}

CodeHashes read_code(Database& db, CodeId code) {
  return decode_code(
      db.value<std::string>("SELECT hashes FROM code WHERE id = ?", code).value_or(""));
}

std::vector<TrialCode> list_reruns(Database& db, std::uint64_t step_identity,
                                   ExperimentId experiment) {
  std::vector<TrialCode> runs;
  std::set<TrialId> originals;
  Rows rows =
      db.query("SELECT trial, original FROM reruns WHERE step = ? ORDER BY rowid", step_identity);
  TrialId trial{};
  for (TrialId original{}; rows.next(trial, original);) {
    if (originals.insert(original).second) {
      runs.push_back(look_up_code(db, original, original, experiment));
    }
    runs.push_back(look_up_code(db, trial, original, experiment));
  }
  return runs;
}

std::vector<TrialCode> list_trials_of_code(Database& db, std::span<const CodeId> code,
                                           ExperimentId experiment) {
  const std::set<CodeId> wanted(code.begin(), code.end());
  std::vector<TrialCode> trials;
  Rows rows =
      db.query(R"(SELECT id, hashes FROM trials JOIN attempts ON trial = id AND number = attempts
                          WHERE state IN ('succeeded', 'pruned', 'paused') AND belongs_to IS NULL)");
  TrialId trial{};
  for (CodeId its_code{}; rows.next(trial, its_code);) {
    if (wanted.contains(its_code)) {
      trials.push_back(look_up_code(db, trial, original_of(db, trial), experiment));
    }
  }
  return trials;
}

std::vector<TrialId> other_runs_of(Database& db, TrialId trial) {
  return db.column<TrialId>(
      R"(SELECT id FROM trials
         WHERE id != ?2 AND id IN (SELECT ?1 UNION SELECT trial FROM reruns WHERE original = ?1))",
      original_of(db, trial), trial);
}

void record_answers(Database& db, ExperimentId experiment, const Step& step,
                    const std::map<CodeId, std::string>& kept) {
  for (const auto& [original, trial] : step.reruns) {
    if (trial != original) {
      db.run("INSERT OR IGNORE INTO reruns VALUES (?, ?, ?)", trial, original, step.identity);
    }
  }
  for (const auto& [code, change] : kept) {
    db.run("INSERT OR IGNORE INTO kept_code VALUES (?, ?, ?)", experiment, code, change);
  }
}

void drop_other_runs(Database& db, ExperimentId experiment, TrialId trial) {
  db.run(R"(DELETE FROM members
            WHERE experiment = ?3 AND trial != ?2
              AND trial IN (SELECT ?1 UNION SELECT trial FROM reruns WHERE original = ?1))",
         original_of(db, trial), trial, experiment);
}

CodeVersions find_code_versions(Database& db, ExperimentId experiment) {
  if (!db.query("SELECT 1 FROM code LIMIT 1 OFFSET 1").next()) {
    return {};
  }
  CodeVersions found;
  std::vector<CodeHashes> versions;
  CodeHashes differing;
  for (const CodeId code : db.column<CodeId>(
           R"(SELECT hashes FROM members JOIN attempts AS last USING (trial)
              WHERE experiment = ? AND hashes IS NOT NULL
                AND number = (SELECT max(number) FROM attempts WHERE trial = last.trial)
              GROUP BY hashes ORDER BY min(launched))",
           experiment)) {
    CodeHashes hashes = read_code(db, code);
    // An earlier release's code is known to be another only if the user chose to keep its results.
    const auto kept_commit = db.value<std::string>(
        "SELECT git FROM code JOIN kept_code ON code = id WHERE id = ? AND experiment = ? AND git "
        "!= ''",
        code, experiment);
    if (hashes.empty() && !kept_commit) {
      continue;
    }
    hashes["the checkout"] = kept_commit.value_or("");
    std::size_t place = 0;
    for (; place < versions.size(); ++place) {
      CodeHashes conflicts = disagreements(hashes, versions[place]);
      if (conflicts.empty()) {
        break;
      }
      differing.merge(conflicts);
    }
    versions.resize(std::max(versions.size(), place + 1));
    versions[place].merge(hashes);
    found.labels[code] = "v" + std::to_string(place + 1);
  }
  found.difference = list_names(differing);
  return versions.size() > 1 ? found : CodeVersions{};
}

}  // namespace sweepq

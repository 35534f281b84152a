// MLflow's `mlflow.db`, which all trials share. SQLite lets one process write at a time, which
// creates a journal before it changes anything and removes that to commit. So the rows that appear
// between those two calls of a job are that job's. At both it holds the database's lock and waits
// for us, so nothing changes while we read.

#include <cmath>
#include <limits>
#include <map>

#include <fmt/format.h>

#include "runner/loggers/source.h"
#include "runner/sqlite_query.h"

namespace sweepq {
namespace {

constexpr std::string_view journal_suffix = "-journal";

Path database_of(const Path& journal) {
  return journal.native().substr(0, journal.native().size() - journal_suffix.size());
}

/// MLflow stores NaN as a flag, and infinity as the largest number.
double mlflow_value(double stored, bool is_nan) {
  using Limits = std::numeric_limits<double>;
  if (is_nan) {
    return Limits::quiet_NaN();
  }
  return std::abs(stored) == Limits::max() ? std::copysign(Limits::infinity(), stored) : stored;
}

class MlflowDatabaseSource final : public LoggerSource {
 public:
  explicit MlflowDatabaseSource(SourceContext& context) : logged_(context.logged) {}

  void after(Access access, const Path& journal) override {
    if (access != Access::update) {
      return;
    }
    last_rows_.erase(journal);
    // One that has content was left by a crash, and is being rolled back.
    if (size_of_file(journal) == 0) {
      if (SqliteQuery last(database_of(journal), "SELECT max(rowid) FROM metrics"); last.next()) {
        last_rows_[journal] = last.integer(0);
      }
    }
  }

  void before(Access access, const Path& journal) override {
    const auto last_row = last_rows_.find(journal);
    if (access != Access::remove || last_row == last_rows_.end()) {
      return;
    }
    SqliteQuery rows(database_of(journal),
                     fmt::format("SELECT key, step, value, is_nan FROM metrics "
                                 "WHERE rowid > {} "
                                 "AND key NOT LIKE 'system/%' ORDER BY step, rowid",
                                 last_row->second));
    last_rows_.erase(last_row);
    while (rows.next()) {
      const std::string name = rows.text(0);
      logged_.add("mlflow", {steps_.step_of(name, rows.integer(1)),
                             {{name, mlflow_value(rows.number(2), rows.integer(3) != 0)}}});
    }
  }

 private:
  LoggedFile& logged_;
  /// For each journal that the job has open, the last row from before its transaction.
  std::map<Path, std::int64_t> last_rows_;
  DefaultSteps steps_;
};

bool is_sqlite_journal(const Path& file) {
  return file.native().ends_with(journal_suffix);
}

}  // namespace

const LoggerKind mlflow_database{is_sqlite_journal, make_source<MlflowDatabaseSource>};

}  // namespace sweepq

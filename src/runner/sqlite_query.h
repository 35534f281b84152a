#pragma once

#include <cstdint>
#include <string>

#include "base/files.h"

struct sqlite3;
struct sqlite3_stmt;

namespace sweepq {

/// Reads a job's SQLite database. It takes no lock and writes nothing, so it can never make the job
/// wait or fail. It has no rows if the database is missing, damaged or lacks the table.
class SqliteQuery {
 public:
  SqliteQuery(const Path& database, const std::string& sql);
  SqliteQuery(const SqliteQuery&) = delete;
  SqliteQuery& operator=(const SqliteQuery&) = delete;
  ~SqliteQuery();

  /// Goes to the next row, if there is one.
  bool next();

  std::int64_t integer(int column) const;
  double number(int column) const;
  std::string text(int column) const;

 private:
  sqlite3* connection_ = nullptr;
  sqlite3_stmt* statement_ = nullptr;
};

}  // namespace sweepq

#include "runner/sqlite_query.h"

#include <sqlite3.h>

#include "base/characters.h"
#include "base/text.h"

namespace sweepq {

SqliteQuery::SqliteQuery(const Path& database, const std::string& sql) {
  std::string uri = "file://";
  for (const char c : database.native()) {
    uri += is_one_of(c, "%?#") ? '%' + bytes_to_hex({&c, 1}) : std::string(1, c);
  }
  uri += "?immutable=1";
  if (::sqlite3_open_v2(uri.c_str(), &connection_, SQLITE_OPEN_READONLY | SQLITE_OPEN_URI,
                        nullptr) == SQLITE_OK) {
    ::sqlite3_prepare_v2(connection_, sql.c_str(), -1, &statement_, nullptr);
  }
}

SqliteQuery::~SqliteQuery() {
  ::sqlite3_finalize(statement_);
  ::sqlite3_close(connection_);
}

bool SqliteQuery::next() {
  return statement_ != nullptr && ::sqlite3_step(statement_) == SQLITE_ROW;
}

std::int64_t SqliteQuery::integer(int column) const {
  return ::sqlite3_column_int64(statement_, column);
}

double SqliteQuery::number(int column) const {
  return ::sqlite3_column_double(statement_, column);
}

std::string SqliteQuery::text(int column) const {
  const unsigned char* bytes = ::sqlite3_column_text(statement_, column);
  return {bytes, bytes + ::sqlite3_column_bytes(statement_, column)};
}

}  // namespace sweepq

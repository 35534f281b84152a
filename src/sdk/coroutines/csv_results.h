#pragma once

#include <cstddef>
#include <set>
#include <string>
#include <vector>

#include "base/csv.h"
#include "base/files.h"
#include "sdk/coroutines/messages.h"
#include "spec/table.h"
#include "submit/listener.h"

namespace sweepq::sdk {

/// A table of rows to run, with their results so far. The results go into a file of their own, or
/// into the table, whose other cells then stay as they are.
class CsvResults {
 public:
  CsvResults(const CsvRequest& request, SubmitListener& listener);

  /// As they were at the start.
  const CsvReply& rows() const { return contents_; }

  void write(const RowResults& results);

  /// What the file with the results should hold.
  std::string text() const;

 private:
  void identify_rows(const Table& table, const CsvRequest& request);
  void lay_out_in_place(const std::vector<CsvRecord>& records, const std::string& id_column);
  void lay_out_results(const CsvRequest& request);
  std::size_t place_or_add(const std::string& column);
  void take_earlier_results(const CsvRequest& request);
  void mark_due_rows(const CsvRequest& request);
  std::size_t place_of_column(const std::string& name);
  void put_row(std::size_t line, const CsvRow& row);
  void put(std::size_t line, const std::string& column, const std::string& text);

  CsvReply contents_;
  /// As the table spells them, and then those that only earlier results have.
  std::vector<std::string> spellings_;

  // The file that is written.
  char delimiter_ = ',';
  std::string start_;
  std::string line_end_ = "\n";
  std::vector<std::string> header_;
  /// The fields as they stand in the file, quotes and all.
  std::vector<std::vector<std::string>> lines_;
  std::size_t header_line_ = 0;
  std::vector<std::size_t> line_of_row_;
  /// Their lines differ by an edit or by a result, so they stay as they are until the row has run.
  std::set<std::size_t> rows_unlike_table_;
  std::string id_column_;
};

}  // namespace sweepq::sdk

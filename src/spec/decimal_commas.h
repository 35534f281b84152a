#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "base/csv.h"
#include "base/error.h"

namespace sweepq {

/// Decides which columns of a CSV file write 0.5 as `0,5`. A cell such as `1,000` or `64,32` may
/// also be a thousand or a list, so the rest of the file has to settle it, or else the user.
class DecimalCommas {
 public:
  DecimalCommas(std::string source, std::vector<std::string> columns);

  /// Shows it one row. All are shown before `decide`.
  void survey(const CsvRecord& record);

  /// `mark` is the decimal mark that the user gave. Throws if the file is ambiguous.
  void decide(char delimiter, std::optional<char> mark, std::vector<std::string>& warnings);

  /// Gives the row's numbers decimal points.
  void rewrite(CsvRecord& record) const;

 private:
  struct Sighting {
    std::string cell;
    int line = 0;
  };

  struct Evidence {
    std::optional<Sighting> comma_number;
    /// Such as `1.000`.
    std::optional<Sighting> dotted_thousands;
    /// Such as `0,05` or `1,5e-3`, which is not a list.
    bool has_sure_fraction = false;
    /// Such as `0,5`.
    bool has_likely_fraction = false;
    /// Such as `2,5`, which is not a number of thousands.
    bool has_possible_fraction = false;
    bool has_decimal_point = false;
    bool has_long_list = false;

    void note(const std::string& cell, int line);
    void add(const Evidence& other);
  };

  bool has_decimal_commas(const Evidence& column, const Evidence& file, char delimiter) const;
  Error ambiguous(const Sighting& sighting) const;

  std::string source_;
  std::vector<std::string> columns_;
  std::vector<Evidence> evidence_;
  std::vector<std::size_t> columns_to_rewrite_;
};

}  // namespace sweepq

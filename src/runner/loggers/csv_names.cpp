#include "runner/loggers/csv_names.h"

#include <fmt/format.h>

#include "base/text.h"
#include "runner/isolation/file_names.h"
#include "runner/loggers/csv_parser.h"
#include "runner/loggers/split_names.h"

namespace sweepq {
namespace {

/// Both `val_log.csv` and `val/log.csv` are usual.
std::string split_of_table(const Path& file) {
  return split_named_in((file.parent_path().filename() / file.filename()).native());
}

/// It leaves out the folder, which changes when a file is moved out of another trial's way.
Path table_name_without_split(const Path& file) {
  std::string name = to_lower(file.filename().native());
  if (const std::string word = split_named_in(name); !word.empty()) {
    name.erase(name.rfind(word), word.size());
  }
  return pattern_of(name);
}

/// The next fold or seed goes on in a file that differs only in its numbers.
bool is_same_table(const Path& one, const Path& other) {
  if (one == other) {
    return true;
  }
  const std::string ours = split_of_table(one);
  const std::string theirs = split_of_table(other);
  return pattern_of(one.filename()) == pattern_of(other.filename()) &&
         (ours == theirs || ours.empty() || theirs.empty());
}

}  // namespace

void CsvNames::add_file(const Path& file) {
  if (std::string word = split_of_table(file); !word.empty()) {
    splits_[table_name_without_split(file)].insert(std::move(word));
  }
}

std::string CsvNames::name_of(const Path& file, const std::string& column) {
  const auto holder = holders_.find(column);
  const bool is_held = holder != holders_.end();
  if (is_epoch_column(column) || (is_held && is_same_table(holder->second, file))) {
    return column;
  }
  const bool is_one_split = has_other_split(file);
  if (!is_held && !(is_one_split && split_named_in(column).empty())) {
    holders_.emplace(column, file);
    return column;
  }
  std::string longer = (is_one_split ? split_of_table(file) : file.stem().string()) + '/' + column;
  if (is_held) {
    warn_(
        fmt::format("several tables have a column {}. That name is the first one's, and "
                    "another is {}",
                    in_quotes(column), in_quotes(longer)));
  }
  return longer;
}

bool CsvNames::has_other_split(const Path& file) const {
  const auto found = splits_.find(table_name_without_split(file));
  return found != splits_.end() && found->second.size() > 1 && !split_of_table(file).empty();
}

}  // namespace sweepq

#include "runner/loggers/history_source.h"

#include <fmt/format.h>

#include "base/hash.h"

namespace sweepq {
namespace {

void add_record_to(Hasher& hasher, const LoggedRecord& record) {
  hasher.add(fmt::to_string(record.step.value_or(0)));
  for (const auto& [name, value] : record.values) {
    // pandas changes the last digits of a table that it reads and writes back.
    hasher.add(fmt::format("{}={:.9g}", name, value));
  }
}

/// With the file's name, since a table of another name may have such a row by chance.
std::uint64_t hash_of_record(const LoggedRecord& record) {
  Hasher hasher;
  hasher.add(record.origin->filename().native());
  add_record_to(hasher, record);
  return hasher.digest();
}

/// Passes on only what goes beyond the histories that are known.
class NewRecordsParser final : public LogParser {
 public:
  NewRecordsParser(std::unique_ptr<LogParser> parser, const Path& file,
                   std::unordered_map<std::uint64_t, const Path*>& known)
      : parser_(std::move(parser)), origin_(&file), known_(known) {}

  bool parse(std::string_view& bytes, const RecordSink& sink) override {
    return parser_->parse(bytes, [&](LoggedRecord record) {
      add_record_to(history_, record);
      const auto [known, is_new] = known_.try_emplace(history_.digest(), origin_);
      origin_ = known->second;
      if (is_new) {
        record.origin = origin_;
        sink(std::move(record));
      }
    });
  }

 private:
  std::unique_ptr<LogParser> parser_;
  const Path* origin_;
  std::unordered_map<std::uint64_t, const Path*>& known_;
  Hasher history_;
};

}  // namespace

void HistorySource::before(Access access, const Path& file) {
  if (access == Access::read) {
    files_read_.insert(file);
    return;
  }
  for (const Path& input : std::exchange(files_read_, {})) {
    std::optional<FollowedFile> old = is_following(input) ? std::nullopt : open(input);
    while (old && old->read_more()) {
      old->parse([this](const LoggedRecord& one) { records_read_.insert(hash_of_record(one)); });
    }
  }
  FileSource::before(access, file);
}

void HistorySource::report(LoggedRecord record) {
  if (records_read_.empty() || !records_read_.contains(hash_of_record(record))) {
    report_new(std::move(record));
  }
}

std::unique_ptr<LogParser> HistorySource::parser_for(const Path& file) {
  return std::make_unique<NewRecordsParser>(history_parser_for(file), *origins_.insert(file).first,
                                            known_);
}

}  // namespace sweepq

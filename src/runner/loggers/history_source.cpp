#include "runner/loggers/history_source.h"

#include <fmt/format.h>

#include "base/hash.h"

namespace sweepq {
namespace {

/// With the file's name, since a table of another name may have such a row by chance.
std::uint64_t hash_of_record(const LoggedRecord& record) {
  return Hasher().add(record.origin->filename().native()).add(rounded_text_of(record)).digest();
}

/// Passes on only what goes beyond the histories that are known.
class NewRecordsParser final : public LogParser {
 public:
  NewRecordsParser(std::unique_ptr<LogParser> parser, const Path& file,
                   std::unordered_map<std::uint64_t, KnownHistory>& known)
      : parser_(std::move(parser)), origin_(&file), known_(known) {}

  bool parse(std::string_view& bytes, const RecordSink& sink) override {
    return parser_->parse(bytes, [&](LoggedRecord record) {
      // So that memory is bounded, histories that agree this far count as one.
      constexpr std::size_t most_compared = 100'000;
      if (++length_ <= most_compared) {
        history_.add(rounded_text_of(record));
      }
      KnownHistory& known =
          known_.try_emplace(history_.digest(), KnownHistory{origin_}).first->second;
      origin_ = known.origin;
      if (length_ > known.length) {
        known.length = length_;
        record.origin = origin_;
        sink(std::move(record));
      }
    });
  }

 private:
  std::unique_ptr<LogParser> parser_;
  const Path* origin_;
  std::unordered_map<std::uint64_t, KnownHistory>& known_;
  Hasher history_;
  std::size_t length_ = 0;
};

}  // namespace

std::string rounded_text_of(double value) {
  return fmt::format("{:.9g}", value);
}

std::string rounded_text_of(const LoggedRecord& record) {
  std::string text = fmt::to_string(record.step.value_or(0));
  for (const auto& [name, value] : record.values) {
    text += ',' + name + '=' + rounded_text_of(value);
  }
  return text;
}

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

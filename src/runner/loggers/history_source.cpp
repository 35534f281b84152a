#include "runner/loggers/history_source.h"

#include <fmt/format.h>

#include "base/hash.h"

namespace sweepq {
namespace {

/// Passes on only what goes beyond the histories that are known.
class NewRecordsParser final : public LogParser {
 public:
  NewRecordsParser(std::unique_ptr<LogParser> parser, std::unordered_set<std::uint64_t>& known)
      : parser_(std::move(parser)), known_(known) {}

  bool parse(std::string_view& bytes, const RecordSink& sink) override {
    return parser_->parse(bytes, [&](LoggedRecord record) {
      history_.add(fmt::to_string(record.step.value_or(0)));
      for (const auto& [name, value] : record.values) {
        // pandas changes the last digits of a table that it reads and writes back.
        history_.add(fmt::format("{}={:.9g}", name, value));
      }
      if (known_.insert(history_.digest()).second) {
        sink(std::move(record));
      }
    });
  }

 private:
  std::unique_ptr<LogParser> parser_;
  std::unordered_set<std::uint64_t>& known_;
  Hasher history_;
};

}  // namespace

void HistorySource::before(Access access, const Path& file) {
  if (access == Access::read) {
    files_read_.insert(file);
    return;
  }
  for (const Path& input : std::exchange(files_read_, {})) {
    if (std::optional<FollowedFile> old = is_following(input) ? std::nullopt : open(input)) {
      old->skip_to_end();
    }
  }
  FileSource::before(access, file);
}

std::unique_ptr<LogParser> HistorySource::parser_for(const Path& file) {
  return std::make_unique<NewRecordsParser>(history_parser_for(file), known_);
}

}  // namespace sweepq

// The file `run-ID.wandb`, to which W&B writes all of a run, online or offline. After a header it
// is a LevelDB log: blocks of 32 KiB, which hold `Record` messages, cut where they cross a
// boundary.

#include <algorithm>
#include <boost/crc.hpp>
#include <set>

#include <fmt/format.h>

#include "runner/loggers/file_source.h"
#include "runner/loggers/protobuf.h"
#include "runner/metric_text.h"

namespace sweepq {
namespace {

/// The numbers of fields, from W&B's wandb_internal.proto.
namespace wandb {
constexpr int record_history = 2;
constexpr int record_summary = 3;
constexpr int record_sender = 200;
constexpr int items = 1;
constexpr int history_step = 2;
constexpr int step_number = 1;
constexpr int item_key = 1;
constexpr int item_nested_key = 2;
constexpr int item_integer = 5;
constexpr int item_number = 6;
constexpr int item_json = 16;
}  // namespace wandb

/// Nested ones are named `outer.inner`.
std::string name_of_wandb_item(std::string_view item) {
  std::string name;
  for (const ProtoField& field : proto_fields(item)) {
    if (field.number == wandb::item_key || field.number == wandb::item_nested_key) {
      name.append(name.empty() ? "" : ".").append(field.bytes);
    }
  }
  return name;
}

void add_wandb_item(const std::string& name, std::string_view item, Metrics& values) {
  for (const auto& [number, integer, bytes] : proto_fields(item)) {
    if (number == wandb::item_number && double_in(bytes)) {
      values[name] = *double_in(bytes);
    } else if (number == wandb::item_integer) {
      const auto half = static_cast<double>(integer >> 1U);
      values[name] = (integer & 1U) == 0 ? half : -half - 1;  // The lowest bit is the sign.
    } else if (number == wandb::item_json) {
      if (const std::optional<double> value = parse_logged_number(bytes)) {
        values[name] = *value;
      } else if (bytes.find(R"("_type")") == std::string_view::npos) {
        scan_json_metrics(bytes, [&](std::string_view inner, double nested) {
          values[fmt::format("{}.{}", name, inner)] = nested;
        });
      }
    }
  }
}

/// Leaves out W&B's own keys, and the sizes of images and tables, which have a `_type`.
Metrics values_in_wandb_items(std::string_view message) {
  constexpr std::string_view type_key = "._type";
  Metrics values;
  std::vector<std::string> media;
  for (const ProtoField& item : proto_fields(message)) {
    const std::string name = item.number == wandb::items ? name_of_wandb_item(item.bytes) : "";
    if (name.ends_with(type_key)) {
      media.push_back(name.substr(0, name.size() - type_key.size()) + '.');
    } else if (!name.empty() && !name.starts_with('_')) {
      add_wandb_item(name, item.bytes, values);
    }
  }
  for (const std::string& prefix : media) {
    std::erase_if(values, [&](const auto& value) { return value.first.starts_with(prefix); });
  }
  return values;
}

LoggedRecord read_wandb_record(std::string_view record) {
  const std::string_view history = proto_field(record, wandb::record_history).bytes;
  if (history.empty()) {
    // W&B also repeats the history as summaries. Only those that the script sets have a sender.
    const bool has_sender = proto_field(record, wandb::record_sender).number != 0;
    const std::string_view summary = proto_field(record, wandb::record_summary).bytes;
    return {.values = has_sender ? values_in_wandb_items(summary) : Metrics()};
  }
  const ProtoField step = proto_field(history, wandb::history_step);
  LoggedRecord logged{.values = values_in_wandb_items(history)};
  if (step.number != 0) {
    logged.step = static_cast<std::int64_t>(proto_field(step.bytes, wandb::step_number).integer);
  }
  return logged;
}

class WandbLogParser final : public LogParser {
 public:
  bool parse(std::string_view& bytes, const RecordSink& sink) override {
    constexpr std::size_t block = 32768;
    for (skip(bytes); bytes.size() >= header; skip(bytes)) {
      const std::size_t left_in_block = block - (position_ % block);
      const std::size_t size = header + little_endian(bytes.substr(4, 2));
      if (left_in_block < header) {
        to_skip_ = left_in_block;
      } else if (size <= left_in_block && bytes.size() < size) {
        break;
      } else if (size <= left_in_block && is_intact(bytes.substr(0, size))) {
        add_piece(static_cast<Piece>(bytes[header - 1]), bytes.substr(header, size - header), sink);
        to_skip_ = size;
      } else {
        record_.reset();
        to_skip_ = left_in_block;
      }
    }
    return true;
  }

 private:
  /// A piece's checksum, length and kind. The file's own header is as long.
  static constexpr std::size_t header = 7;
  enum class Piece : char { whole = 1, first, middle, last };

  static bool is_intact(std::string_view piece) {
    const std::string_view summed = piece.substr(header - 1);
    boost::crc_32_type crc;
    crc.process_bytes(summed.data(), summed.size());
    return crc.checksum() == little_endian(piece.substr(0, 4));
  }

  void skip(std::string_view& bytes) {
    const std::size_t count = std::min(to_skip_, bytes.size());
    bytes.remove_prefix(count);
    position_ += count;
    to_skip_ -= count;
  }

  void add_piece(Piece kind, std::string_view bytes, const RecordSink& sink) {
    constexpr std::size_t largest_record = 16U << 20U;
    if (kind == Piece::whole || kind == Piece::first) {
      record_.emplace();
    }
    if (!record_ || record_->append(bytes).size() > largest_record) {
      record_.reset();
    } else if (kind == Piece::whole || kind == Piece::last) {
      sink(read_wandb_record(*record_));
      record_.reset();
    }
  }

  std::size_t position_ = 0;
  std::size_t to_skip_ = header;
  /// The pieces so far, unless one of them has been lost.
  std::optional<std::string> record_;
};

/// The file is written by a Go program, whose calls go past the C library. But just before that,
/// Python opens `logs/debug.log` in the run's folder, and that tells whose run it is.
class WandbSource final : public FileSource {
 public:
  explicit WandbSource(SourceContext& context) : FileSource("wandb", context) {}

  void before(Access, const Path&) override {}

  void after(Access access, const Path& file) override {
    if (access != Access::write && access != Access::update) {
      return;
    }
    const Path run = file.parent_path().parent_path();
    if (!follow_log_in(run, access)) {
      starting_runs_.insert(run);
    }
  }

  void poll() override {
    std::erase_if(starting_runs_,
                  [this](const Path& run) { return follow_log_in(run, Access::write); });
    FileSource::poll();
  }

 private:
  bool follow_log_in(const Path& run, Access access) {
    const std::vector<Path> logs = match_glob(run, "run-*.wandb");
    for (const Path& log : logs) {
      FileSource::after(access, log);
    }
    return !logs.empty();
  }

  std::unique_ptr<LogParser> parser_for(const Path&) override {
    return std::make_unique<WandbLogParser>();
  }

  std::set<Path> starting_runs_;
};

bool is_wandb_debug_log(const Path& file) {
  if (!file.native().ends_with("/logs/debug.log")) {
    return false;
  }
  const std::string run = file.parent_path().parent_path().filename();
  return run.starts_with("run-") || run.starts_with("offline-run-");
}

}  // namespace

const LoggerKind wandb_runs{is_wandb_debug_log, make_source<WandbSource>};

}  // namespace sweepq

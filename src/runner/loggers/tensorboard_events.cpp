// TensorBoard's event files, as PyTorch, TensorFlow and tensorboardX write them. A record is eight
// bytes of length, their checksum, an `Event` message, and its checksum.

#include <bit>
#include <boost/crc.hpp>

#include <fmt/format.h>

#include "runner/isolation/file_names.h"
#include "runner/loggers/file_source.h"
#include "runner/loggers/protobuf.h"
#include "runner/loggers/tensorboard_series.h"

namespace sweepq {
namespace {

/// The numbers of fields, from TensorFlow's event.proto, summary.proto and tensor.proto, and the
/// HParams plugin's plugin_data.proto and api.proto.
namespace tensorflow {
constexpr int event_time = 1;
constexpr int event_step = 2;
constexpr int event_file_version = 3;
constexpr int event_summary = 5;
constexpr int event_session = 7;
constexpr int session_status = 1;
constexpr int status_start = 1;
constexpr int summary_value = 1;
constexpr int value_tag = 1;
constexpr int value_simple = 2;
constexpr int value_tensor = 8;
constexpr int value_metadata = 9;
constexpr int metadata_plugin = 1;
constexpr int plugin_name = 1;
constexpr int plugin_content = 2;
constexpr int hparams_experiment = 2;
constexpr int experiment_metric = 5;
constexpr int metric_name = 1;
constexpr int name_tag = 2;
constexpr int tensor_type = 1;
constexpr int tensor_shape = 2;
constexpr int tensor_content = 4;
constexpr int tensor_floats = 5;
constexpr int tensor_doubles = 6;
constexpr int type_float = 1;
constexpr int type_double = 2;
}  // namespace tensorflow

bool has_masked_checksum(std::string_view bytes, std::string_view checksum) {
  boost::crc_optimal<32, 0x1EDC6F41, 0xFFFFFFFF, 0xFFFFFFFF, true, true> crc32c;
  crc32c.process_bytes(bytes.data(), bytes.size());
  const auto sum = static_cast<std::uint32_t>(crc32c.checksum());
  return std::rotr(sum, 15) + 0xA282EAD8U == little_endian(checksum);
}

/// By way of its shortest spelling, so that 0.9 does not come back as 0.899999976.
std::optional<double> float_in(std::string_view bytes) {
  if (bytes.size() != sizeof(float)) {
    return std::nullopt;
  }
  return parse_logged_number(
      fmt::to_string(std::bit_cast<float>(static_cast<std::uint32_t>(little_endian(bytes)))));
}

std::optional<double> scalar_in_tensor(std::string_view tensor) {
  const std::uint64_t type = proto_field(tensor, tensorflow::tensor_type).integer;
  const bool is_float = type == tensorflow::type_float;
  if ((!is_float && type != tensorflow::type_double) ||
      !proto_field(tensor, tensorflow::tensor_shape).bytes.empty()) {
    return std::nullopt;
  }
  std::string_view bytes = proto_field(tensor, tensorflow::tensor_content).bytes;
  if (bytes.empty()) {
    bytes = proto_field(tensor, is_float ? tensorflow::tensor_floats : tensorflow::tensor_doubles)
                .bytes;
  }
  return is_float ? float_in(bytes) : double_in(bytes);
}

std::vector<std::string> tags_listed_for_hparams(std::string_view plugin) {
  const std::string_view content = proto_field(plugin, tensorflow::plugin_content).bytes;
  std::vector<std::string> tags;
  for (const ProtoField& field :
       proto_fields(proto_field(content, tensorflow::hparams_experiment).bytes)) {
    if (field.number == tensorflow::experiment_metric) {
      const std::string_view name = proto_field(field.bytes, tensorflow::metric_name).bytes;
      tags.emplace_back(proto_field(name, tensorflow::name_tag).bytes);
    }
  }
  return tags;
}

std::optional<double> scalar_in_value(std::string_view value) {
  const std::optional<double> simple = float_in(proto_field(value, tensorflow::value_simple).bytes);
  return simple ? simple : scalar_in_tensor(proto_field(value, tensorflow::value_tensor).bytes);
}

/// A file's first event says when it was begun. An old one has been unpacked or downloaded.
bool begins_old_file(std::string_view event, TimePoint now) {
  const std::optional<double> time = double_in(proto_field(event, tensorflow::event_time).bytes);
  return proto_field(event, tensorflow::event_file_version).number != 0 && time &&
         *time < to_seconds(now.time_since_epoch() - 10min);
}

class EventFileParser final : public LogParser {
 public:
  EventFileParser(const Path& file, TensorBoardSeries& series)
      : series_(series), file_(series.add_file(file)) {}

  bool parse(std::string_view& bytes, const RecordSink& sink) override {
    constexpr std::size_t header = 12;
    constexpr std::size_t footer = 4;
    constexpr std::size_t largest_event = 16U << 20U;  // A larger one is a graph or a video.
    for (skip(bytes); bytes.size() >= header; skip(bytes)) {
      const std::uint64_t length = little_endian(bytes.substr(0, 8));
      if (!has_masked_checksum(bytes.substr(0, 8), bytes.substr(8, 4))) {
        to_skip_ = 1;  // The next whole record may begin anywhere.
      } else if (length > largest_event) {
        bytes.remove_prefix(header);
        to_skip_ = length + footer;
      } else if (bytes.size() < header + length + footer) {
        break;
      } else if (const std::string_view event = bytes.substr(header, length);
                 !has_masked_checksum(event, bytes.substr(header + length, footer))) {
        to_skip_ = header;
      } else if (begins_old_file(event, opened_)) {
        return false;
      } else {
        read_event(event, sink);
        to_skip_ = header + length + footer;
      }
    }
    return true;
  }

 private:
  void skip(std::string_view& bytes) {
    const std::size_t count = std::min(to_skip_, bytes.size());
    bytes.remove_prefix(count);
    to_skip_ -= count;
  }

  void read_event(std::string_view event, const RecordSink& sink) {
    const auto step = static_cast<std::int64_t>(proto_field(event, tensorflow::event_step).integer);
    const std::string_view session = proto_field(event, tensorflow::event_session).bytes;
    if (proto_field(session, tensorflow::session_status).integer == tensorflow::status_start) {
      series_.purge(file_, step, sink);
    }
    for (const ProtoField& field :
         proto_fields(proto_field(event, tensorflow::event_summary).bytes)) {
      if (field.number == tensorflow::summary_value) {
        read_value(field.bytes, step, sink);
      }
    }
  }

  void read_value(std::string_view value, std::int64_t step, const RecordSink& sink) {
    const std::string_view metadata = proto_field(value, tensorflow::value_metadata).bytes;
    const std::string_view plugin = proto_field(metadata, tensorflow::metadata_plugin).bytes;
    const std::string_view plugin_name = proto_field(plugin, tensorflow::plugin_name).bytes;
    if (plugin_name == "hparams") {
      for (const std::string& tag : tags_listed_for_hparams(plugin)) {
        series_.list_for_hparams(file_, tag, sink);
      }
    } else if (plugin_name.empty() || plugin_name == "scalars") {
      const std::string tag(proto_field(value, tensorflow::value_tag).bytes);
      const std::optional<double> number = scalar_in_value(value);
      // Lightning logs that in place of a metric, to make its hyperparameters show.
      const bool is_placeholder = tag == "hp_metric" && number == -1.0;
      if (number && !tag.empty() && !is_placeholder) {
        series_.add_scalar(file_, tag, step, *number, sink);
      }
    }
  }

  TensorBoardSeries& series_;
  TensorBoardSeries::File& file_;
  TimePoint opened_ = wall_time();
  std::size_t to_skip_ = 0;
};

class TensorBoardSource final : public FileSource {
 public:
  explicit TensorBoardSource(SourceContext& context) : FileSource("tensorboard", context) {}

  /// A file that is named like one that the job has read is a copy, such as an MLflow artifact.
  void after(Access access, const Path& file) override {
    if (access == Access::read) {
      names_read_.insert(file.filename());
    } else if (!names_read_.contains(file.filename())) {
      FileSource::after(access, file);
    }
  }

 private:
  std::unique_ptr<LogParser> parser_for(const Path& file) override {
    return std::make_unique<EventFileParser>(file, series_);
  }

  TensorBoardSeries series_{[this](std::string message) { warn(std::move(message)); }};
  std::set<Path> names_read_;
};

}  // namespace

const LoggerKind tensorboard_events{is_event_file, make_source<TensorBoardSource>};

}  // namespace sweepq

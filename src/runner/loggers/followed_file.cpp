#include "runner/loggers/followed_file.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>

namespace sweepq {

std::optional<std::string_view> take_whole_line(std::string_view& bytes) {
  const std::size_t end = bytes.find('\n');
  if (end == std::string_view::npos) {
    return std::nullopt;
  }
  const std::string_view line = bytes.substr(0, end);
  bytes.remove_prefix(end + 1);
  return line.ends_with('\r') ? line.substr(0, end - 1) : line;
}

std::optional<double> parse_logged_number(std::string_view text) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc{} && end == text.end() ? std::optional(number) : std::nullopt;
}

std::optional<FileIdentity> identity_of_file(const Path& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) {
    return std::nullopt;
  }
  return FileIdentity{status.st_dev, status.st_ino};
}

FollowedFile::FollowedFile(Fd file, ParserMaker make_parser)
    : file_(std::move(file)), make_parser_(std::move(make_parser)), parser_(make_parser_()) {}

bool FollowedFile::read_more() {
  constexpr std::size_t piece_bytes = 65536;
  constexpr std::size_t head_bytes = 16384;
  struct stat status{};
  if (is_finished_ || ::fstat(file_.get(), &status) != 0) {
    return false;
  }
  if (status.st_size == offset_) {
    const bool lacks_line_end = std::exchange(is_complete_, false) && !unparsed_.empty();
    unparsed_ += lacks_line_end ? "\n" : "";
    return lacks_line_end;
  }
  std::string piece = read_at(offset_, piece_bytes);
  // Checked after the read, so that no piece of a new file is taken for more of the old one.
  if (status.st_size < offset_ || read_at(0, head_.size()) != head_) {
    parser_ = make_parser_();
    offset_ = 0;
    head_.clear();
    unparsed_.clear();
    piece = read_at(0, piece_bytes);
  }
  offset_ += std::ssize(piece);
  head_.append(piece, 0, head_bytes - head_.size());
  unparsed_ += piece;
  return !piece.empty();
}

void FollowedFile::parse(const RecordSink& sink, std::int64_t end) {
  const auto later =
      static_cast<std::size_t>(std::clamp<std::int64_t>(offset_ - end, 0, std::ssize(unparsed_)));
  if (later > 0) {
    unparsed_.insert(unparsed_.size() - later, "\n");
  }
  std::string_view rest(unparsed_.data(), unparsed_.size() - later);
  is_finished_ = is_finished_ || !parser_->parse(rest, sink);
  unparsed_.erase(0, unparsed_.size() - later - rest.size());
}

void FollowedFile::skip_to_end() {
  while (read_more()) {
    parse([](const LoggedRecord&) {});
  }
  unparsed_.clear();
}

std::string FollowedFile::read_at(std::int64_t offset, std::size_t most) const {
  std::string bytes(most, '\0');
  const ssize_t count = ::pread(file_.get(), bytes.data(), most, offset);
  bytes.resize(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
  return bytes;
}

}  // namespace sweepq

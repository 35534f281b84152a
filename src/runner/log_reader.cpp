#include "runner/log_reader.h"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "base/text.h"

namespace sweepq {
namespace {

constexpr std::size_t longest_line = 1U << 20U;

/// Removes control sequences: ESC, `[`, parameters, and a letter. `tput sgr0` also has ESC `(B`.
void drop_colours(std::string& text) {
  constexpr char escape = '\x1b';
  std::size_t start = text.find(escape);
  if (start == std::string::npos) {
    return;
  }
  std::string plain;
  std::string_view rest = text;
  for (; start != std::string::npos; start = rest.find(escape)) {
    plain += rest.substr(0, start);
    rest.remove_prefix(start + 1);
    if (!rest.starts_with('[') && !rest.starts_with('(')) {
      plain += escape;
      continue;
    }
    const std::size_t last = rest.find_first_not_of("0123456789;:?", 1);
    if (last == std::string::npos) {
      rest = {};
    } else {
      rest.remove_prefix(rest[last] >= '@' ? last + 1 : last);
    }
  }
  text = plain.append(rest);
}

/// How much of a part of an endless line to take, so as to keep each name with its whole value: up
/// to a separator, or else to a blank after a number.
std::size_t length_to_cut(std::string_view text) {
  if (const std::size_t separator = text.find_last_of(",;\t"); separator != std::string::npos) {
    return separator + 1;
  }
  for (std::size_t length = text.size(); length >= 2; --length) {
    if (text[length - 1] == ' ' && text[length - 2] >= '0' && text[length - 2] <= '9') {
      return length;
    }
  }
  return 0;
}

}  // namespace

bool LogReader::read(bool is_complete, const Sink& sink, std::int64_t most_bytes) {
  const std::int64_t size = fresh_size_of_file(path_);
  if (size < offset_) {  // The job has started its file again.
    offset_ = 0;
    pending_.clear();
  }
  if (size - offset_ > most_bytes) {
    return false;
  }
  const Fd file = size > offset_ ? open_if_exists(path_) : Fd();
  if (file) {
    ::lseek(file.get(), offset_, SEEK_SET);
  }
  while (file && offset_ < size) {
    std::string chunk = read_some(file, static_cast<std::size_t>(size - offset_));
    if (chunk.empty()) {
      break;
    }
    offset_ += std::ssize(chunk);
    for (std::size_t at = chunk.find('\r'); at != std::string::npos; at = chunk.find('\r', at)) {
      chunk[at] = '\n';
    }
    const std::size_t line_end = chunk.rfind('\n');
    const std::size_t before = pending_.size();
    pending_ += chunk;
    if (line_end != std::string::npos) {
      pass_on(before + line_end + 1, sink);
    } else if (pending_.size() > longest_line) {
      pass_on(before + length_to_cut(chunk), sink);
    }
  }
  if (is_complete && !pending_.empty()) {
    pass_on(pending_.size(), sink);
  }
  return true;
}

void LogReader::pass_on(std::size_t length, const Sink& sink) {
  const std::string rest = pending_.substr(length);
  pending_.resize(length);
  drop_colours(pending_);
  sink(pending_);
  pending_ = rest;
}

std::string visible_tail(const Path& log, std::size_t bytes) {
  std::string tail = read_tail(log, bytes);
  if (const std::size_t line_end = tail.find('\n');
      std::cmp_greater(size_of_file(log), bytes) && line_end < tail.find_last_not_of('\n')) {
    tail.erase(0, line_end + 1);  // It is the rest of a line.
  }
  drop_colours(tail);
  std::string visible;
  for (std::string_view line : split(tail, '\n')) {
    line = line.substr(0, line.find_last_not_of(" \r") + 1);
    visible.append(line.substr(line.rfind('\r') + 1)).push_back('\n');
  }
  visible.pop_back();
  return visible;
}

std::vector<std::string> last_lines(const Path& log, std::size_t count) {
  constexpr std::size_t tail_bytes = 16384;
  const std::string tail = visible_tail(log, tail_bytes);
  std::vector<std::string> lines;
  for (const std::string_view line : split(tail, '\n')) {
    if (!line.empty()) {
      lines.emplace_back(line);
    }
  }
  lines.erase(lines.begin(), lines.end() - std::min(std::ssize(lines), static_cast<long>(count)));
  return lines;
}

}  // namespace sweepq

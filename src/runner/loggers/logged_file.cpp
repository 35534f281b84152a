#include "runner/loggers/logged_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "base/json.h"

namespace sweepq {

std::optional<std::int64_t> DefaultSteps::step_of(const std::string& name, std::int64_t recorded) {
  if (recorded != 0) {
    at_zero_.erase(name);
    return recorded;
  }
  return at_zero_.insert(name).second ? std::optional(recorded) : std::nullopt;
}

void LoggedFile::add(std::string_view source, LoggedRecord record) {
  constexpr std::size_t most_unwritten = 1U << 20U;
  if (record.purge && !record.purge->names.empty()) {
    add_purge(source, *record.purge);
  }
  if (record.values.empty()) {
    return;
  }
  if (continues_line(source, record)) {
    line_.values.merge(record.values);
    return;
  }
  end_line();
  source_ = source;
  line_ = std::move(record);
  is_line_new_ = true;
  if (unwritten_.size() > most_unwritten && !is_disk_refusing_) {
    try_to_write();
  }
}

void LoggedFile::flush() {
  if (!std::exchange(is_line_new_, false)) {
    end_line();
  }
  try_to_write();
}

void LoggedFile::finish() {
  end_line();
  write();
}

bool LoggedFile::continues_line(std::string_view source, const LoggedRecord& record) const {
  return source == source_ && record.step && record.step == line_.step &&
         std::ranges::none_of(record.values,
                              [this](const auto& one) { return line_.values.contains(one.first); });
}

void LoggedFile::end_line() {
  if (line_.values.empty()) {
    return;
  }
  Json json;
  write_field(json, "source", source_);
  write_field(json, "step", line_.step);
  write_field(json, "values", line_.values);
  unwritten_.append(to_text(json)).push_back('\n');
  line_ = {};
}

void LoggedFile::add_purge(std::string_view source, const Purge& purge) {
  end_line();
  Json json;
  write_field(json, "source", source);
  write_field(json, "purge", purge.names);
  write_field(json, "from", purge.from);
  write_field(json, "to", purge.to);
  unwritten_.append(to_text(json)).push_back('\n');
}

void LoggedFile::try_to_write() {
  try {
    write();
    is_disk_refusing_ = false;
  } catch (const SystemError&) {
    is_disk_refusing_ = true;
  }
}

void LoggedFile::write() {
  if (unwritten_.empty()) {
    return;
  }
  // It is closed each time, since only that shows the lines to other hosts on NFS.
  Fd file = open_file(path_, O_WRONLY | O_CREAT | O_APPEND);
  while (!unwritten_.empty()) {
    const ssize_t count = ::write(file.get(), unwritten_.data(), unwritten_.size());
    if (count < 0) {
      throw SystemError("write " + path_.string());
    }
    unwritten_.erase(0, static_cast<std::size_t>(count));
  }
  close_written(std::move(file), path_);
}

}  // namespace sweepq

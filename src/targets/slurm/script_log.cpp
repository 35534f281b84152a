#include "targets/slurm/script_log.h"

#include <algorithm>
#include <limits>

#include <fmt/format.h>
#include <re2/re2.h>

#include "base/characters.h"
#include "base/units.h"
#include "runner/folder.h"
#include "targets/slurm/script.h"

namespace sweepq {
namespace {

std::string padded(const std::string& number, const std::string& width) {
  constexpr std::int64_t widest = 10;
  return fmt::format("{:0>{}}", number, std::min(parse_integer(width).value_or(0), widest));
}

/// What sbatch puts for a code such as `%4j`. Nothing if that is not known here.
std::optional<std::string> value_of_code(char code, const std::string& width, const JobRow& row,
                                         const std::string& user) {
  constexpr auto no_task = std::numeric_limits<std::uint32_t>::max() - 1;
  switch (code) {
    case 'A':
      return padded(row.id, width);
    case 'a':
      return row.is_in_array ? std::nullopt : std::optional(std::to_string(no_task));
    case 'j':
    case 'J':
      return row.is_in_array ? std::nullopt : std::optional(padded(row.id, width));
    case 'n':
    case 't':
      return padded("0", width);
    case 'x':
      return row.name;
    case 'u':
      return user;
    case '%':
      return "%";
    default:
      return std::nullopt;
  }
}

}  // namespace

ScriptLog::ScriptLog(const Job& job, const ScriptJob& script, const JobRow& row)
    : link_(AttemptFolder(job.context->workspace.attempt_dir(job.attempt)).log()),
      workdir_(script.workdir),
      output_(option_value(directives_of(script.text), "output", 'o').value_or("")),
      file_(script.log) {
  if (file_ || output_.empty()) {
    return;
  }
  static const RE2 next_code(R"((?s)(.*?)%(\d*)([AaJjNnstux%]))");
  const std::string user = job.context->variables.get("USER").value_or("");
  std::string name;
  std::string pattern;
  bool is_known = true;
  re2::StringPiece rest(output_);
  char code = 0;
  for (std::string text, width; RE2::Consume(&rest, next_code, &text, &width, &code);) {
    const std::optional<std::string> value = value_of_code(code, width, row, user);
    is_known = is_known && value;
    is_pattern_this_jobs_ = is_pattern_this_jobs_ || (value && is_one_of(code, "AJj"));
    name += text + value.value_or("");
    pattern += escape_glob(text) + (value ? escape_glob(*value) : "*");
  }
  const std::string end(rest.data(), rest.size());
  if (is_known) {
    file_ = workdir_ / (name + end);
  } else {
    pattern_ = pattern + escape_glob(end);
  }
}

void ScriptLog::link() const {
  std::optional<Path> log = file_;
  if (pattern_ && is_pattern_this_jobs_) {
    if (const std::vector<Path> found = match_glob(workdir_, *pattern_); !found.empty()) {
      log = found.front();
    }
  }
  std::error_code already_there;
  if (log) {
    fs::create_directory(link_.parent_path(), already_there);
    fs::create_symlink(*log, link_, already_there);
  }
}

std::optional<std::int64_t> ScriptLog::size(bool must_be_fresh) const {
  std::optional<std::int64_t> bytes;
  for (const Path& file : pattern_ ? match_glob(workdir_, *pattern_) : std::vector{link_}) {
    if (std::error_code absent; fs::exists(file, absent)) {
      bytes = bytes.value_or(0) + (must_be_fresh ? fresh_size_of_file(file) : size_of_file(file));
    }
  }
  return bytes;
}

bool ScriptLog::may_exist() const {
  static const RE2 needs_more_than_the_id("%[^jJA]");
  std::error_code unreadable;
  return pattern_ || RE2::PartialMatch(output_, needs_more_than_the_id) ||
         fs::exists(link_, unreadable) || unreadable;
}

Path fixed_log_of(const Job& job, const ScriptJob& script) {
  if (script.has_own_life) {
    return {};
  }
  const std::string name = option_value(directives_of(script.text), "job-name", 'J')
                               .value_or(job.context->experiment.name);
  const auto log_of = [&](const char* id) {
    return ScriptLog(job, script, {.id = id, .name = name}).file().value_or("");
  };
  const Path log = log_of("1");
  return log == log_of("2") && !is_inside(log, "/dev") ? log : Path();
}

void move_old_log_aside(const Job& job, const ScriptJob& script) {
  const Path log = fixed_log_of(job, script);
  const bool is_meant_to_grow =
      job.attempt.number > 1 &&
      option_value(directives_of(script.text), "open-mode", '\0') == "append";
  if (log.empty() || is_meant_to_grow || fresh_size_of_file(log) == 0) {
    return;
  }
  int number = 1;
  while (path_exists(fmt::format("{}.{}", log.native(), number))) {
    ++number;
  }
  fs::rename(log, fmt::format("{}.{}", log.native(), number));
}

}  // namespace sweepq

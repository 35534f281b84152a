#include "runner/isolation/made_folders.h"

#include <ranges>

#include <fmt/format.h>
#include <re2/re2.h>

#include "base/hash.h"
#include "base/text.h"
#include "runner/folder.h"
#include "runner/isolation/file_names.h"

namespace sweepq {
namespace {

/// Who made a folder is kept apart from who owns it, which only a run's or a checkpoint's has.
Path key_of_maker(const Path& real) {
  return real / "";
}

bool says_folder_exists(std::string_view line, const std::string& name) {
  const bool is_that_error = line.find("File exists") != std::string_view::npos ||
                             line.find("EEXIST") != std::string_view::npos;
  return is_that_error &&
         RE2::PartialMatch(std::string(line), "[/'\"‘ ]" + RE2::QuoteMeta(name) + "/*['\"’:]");
}

}  // namespace

void MadeFolders::before_make(const SharedFile& folder) {
  constexpr std::size_t most_folders = 10'000;
  const Path key = key_of_maker(folder.real);
  const bool may_make = made_.size() < most_folders && !path_exists(folder.real);
  OwnerRecord* record = may_make ? &owners_.made_record_of(key) : owners_.record_of(key);
  if (record != nullptr && record->owner() && !record->is_owned_by(request_.attempt.trial)) {
    met_[folder.name.filename()] = {folder, *record->owner()};
  }
  // Another trial may have made it while we waited for the record.
  if (may_make && !path_exists(folder.real)) {
    record->set_owner(owners_.as_owner_of(folder));
    made_.push_back(folder.real);
  }
}

std::vector<Collision> MadeFolders::explain_failure() const {
  if (met_.empty()) {
    return {};
  }
  constexpr std::size_t tail_bytes = 65536;
  const std::string tail = read_tail(AttemptFolder(attempt_dir_of(request_)).log(), tail_bytes);
  const std::vector<std::string_view> lines = split(tail, '\n');
  for (const std::string_view line : std::views::reverse(lines)) {
    for (const auto& [name, met] : met_) {
      if (!says_folder_exists(line, name)) {
        continue;
      }
      const std::string reason =
          fmt::format("it failed to make {}, which trial {} made",
                      shell_quote(met.folder.name.native()), short_name(met.maker.trial));
      if (is_first_failure_at(met)) {
        return {{.reason = reason}};
      }
      if (can_become_private(met)) {
        return {{met.folder, reason}};
      }
    }
  }
  return {};
}

void MadeFolders::finish() {
  for (const Path& real : made_) {
    if (OwnerRecord* record = owners_.record_of(key_of_maker(real)); record && !path_exists(real)) {
      record->erase();
    }
    owners_.unlock();
  }
}

/// A script that only lost a race finds the folder the next time. One that fails again never looks.
bool MadeFolders::is_first_failure_at(const Met& met) const {
  const std::uint64_t failure = Hasher()
                                    .add(met.folder.real.native())
                                    .add(to_string(met.maker.trial))
                                    .add(to_string(request_.attempt.trial))
                                    .digest();
  return create_exclusively(
      Workspace(request_.workspace).file_owners() / ("failed." + to_hex(failure)), "");
}

bool MadeFolders::can_become_private(const Met& met) const {
  const Path& name = met.folder.name;
  return request_.isolate != false && owners_.is_sibling(met.maker) && name.is_relative() &&
         !private_names_.covers(name) && !is_shared_data(name / "") && !is_tool_state(name) &&
         !is_tool_state(name / "");
}

}  // namespace sweepq

#include "code/code_hashes.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <fmt/format.h>

#include "base/hash.h"
#include "base/text.h"

namespace sweepq {

std::string hash_of_variable(const Variables& variables, const std::string& name) {
  const std::optional<std::string> value = variables.get(name);
  return value ? to_hex(Hasher().add(name).add(*value).digest()) : "";
}

FileStamp stamp_of(const Path& file) {
  struct stat found{};
  if (::stat(file.c_str(), &found) != 0) {
    return {};
  }
  const auto changed =
      std::chrono::seconds(found.st_ctim.tv_sec) + std::chrono::nanoseconds(found.st_ctim.tv_nsec);
  return {found.st_ino, found.st_size, decltype(FileStamp::changed)(changed)};
}

const std::string& PresentCode::hash_of(const std::string& name) {
  const auto [entry, is_new] = known_.try_emplace(name);
  if (is_new) {
    entry->second = name.starts_with('$') ? hash_of_variable(variables_, name.substr(1))
                                          : hash_of_file((project_ / name).lexically_normal());
  }
  return entry->second;
}

CodeHashes PresentCode::changes_since(const CodeHashes& then) {
  CodeHashes changes;
  for (const auto& [name, hash] : then) {
    if (hash_of(name) != hash) {
      changes[name] = hash_of(name);
    }
  }
  return changes;
}

std::string list_names(const CodeHashes& code) {
  constexpr std::size_t most_listed = 12;
  std::vector<std::string> names;
  for (const auto& [name, hash] : code) {
    names.push_back(name);
  }
  if (names.size() > most_listed) {
    names.resize(most_listed - 1);
    names.push_back(fmt::format("{} more", code.size() - names.size()));
  }
  return names.size() < 2
             ? join(names, "")
             : join(std::span(names).first(names.size() - 1), ", ") + " and " + names.back();
}

}  // namespace sweepq

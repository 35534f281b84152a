#include "base/environment.h"

#include <unistd.h>

#include <cstdlib>

#include "base/text.h"

namespace sweepq {
namespace {

bool defines(std::string_view entry, std::string_view name) {
  return entry.size() > name.size() && entry[name.size()] == '=' && entry.starts_with(name);
}

}  // namespace

Environment Environment::current() {
  Environment environment;
  for (char* const* entry = environ; *entry != nullptr; ++entry) {
    environment.entries_.emplace_back(*entry);
  }
  return environment;
}

Environment Environment::decode(std::string_view bytes) {
  Environment environment;
  for (const std::string_view entry : split(bytes, '\0')) {
    if (!entry.empty()) {
      environment.entries_.emplace_back(entry);
    }
  }
  return environment;
}

std::string Environment::encode() const {
  std::string bytes;
  for (const std::string& entry : entries_) {
    bytes += entry;
    bytes += '\0';
  }
  return bytes;
}

std::optional<std::string> Environment::get(std::string_view name) const {
  for (const std::string& entry : entries_) {
    if (defines(entry, name)) {
      return entry.substr(name.size() + 1);
    }
  }
  return std::nullopt;
}

void Environment::set(std::string_view name, std::string_view value) {
  unset(name);
  entries_.emplace_back(name).append("=").append(value);
}

void Environment::unset(std::string_view name) {
  std::erase_if(entries_, [name](const std::string& entry) { return defines(entry, name); });
}

std::optional<std::string> variable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') {
    return std::nullopt;
  }
  return value;
}

}  // namespace sweepq

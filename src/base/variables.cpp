#include "base/variables.h"

#include <unistd.h>

#include <cstdlib>

#include "base/text.h"

namespace sweepq {
namespace {

bool defines(std::string_view entry, std::string_view name) {
  return entry.size() > name.size() && entry[name.size()] == '=' && entry.starts_with(name);
}

}  // namespace

Variables Variables::current() {
  Variables variables;
  for (char* const* entry = environ; *entry != nullptr; ++entry) {
    variables.entries_.emplace_back(*entry);
  }
  return variables;
}

Variables Variables::decode(std::string_view bytes) {
  Variables variables;
  for (const std::string_view entry : split(bytes, '\0')) {
    if (!entry.empty()) {
      variables.entries_.emplace_back(entry);
    }
  }
  return variables;
}

std::string Variables::encode() const {
  std::string bytes;
  for (const std::string& entry : entries_) {
    bytes += entry;
    bytes += '\0';
  }
  return bytes;
}

std::optional<std::string> Variables::get(std::string_view name) const {
  for (const std::string& entry : entries_) {
    if (defines(entry, name)) {
      return entry.substr(name.size() + 1);
    }
  }
  return std::nullopt;
}

void Variables::set(std::string_view name, std::string_view value) {
  unset(name);
  entries_.emplace_back(name).append("=").append(value);
}

void Variables::unset(std::string_view name) {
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

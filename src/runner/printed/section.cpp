#include "runner/printed/section.h"

#include "base/text.h"
#include "runner/printed/labels.h"
#include "runner/printed/words.h"

namespace sweepq {
namespace {

constexpr std::size_t longest_title = 200;

std::size_t indent_within_border(std::string_view line) {
  return after_blanks(line, line.starts_with('|') ? 1 : 0);
}

}  // namespace

void Section::open_if_title(std::string_view line) {
  if (line.size() > longest_title) {
    return;
  }
  std::string_view heading;
  if (const std::size_t last = line.find_last_not_of("| ");
      line.starts_with('|') && byte_at(line, last) == '/') {
    heading = trim(line.substr(1, last - 1));
  } else if (byte_at(line, last) == ':' || byte_at(line, last) == '{') {
    const std::string_view title = line.substr(0, line.find_last_not_of(" :{") + 1);
    heading = parse_label(title).heading.value_or("");
  }
  if (!heading.empty()) {
    heading_ = heading;
    indent_ = indent_within_border(line);
  }
}

std::string_view Section::heading_of(std::string_view line) {
  if (indent_within_border(line) <= indent_) {
    heading_.clear();
  }
  return heading_;
}

}  // namespace sweepq

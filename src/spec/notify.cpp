#include "spec/notify.h"

#include "base/text.h"
#include "spec/command.h"
#include "spec/fields.h"

namespace sweepq {

std::vector<std::string> read_notify(const Node& node) {
  const std::string word = node.is_scalar() && !node.quoted ? to_lower(node.text) : "";
  if (node.is_empty() || word == "false" || word == "null" || word == "~") {
    return {};
  }
  if (word == "true" || node.is_map()) {
    throw wrong_value(node, "a command, or false", "it finds what has happened in $SWEEPQ_MESSAGE");
  }
  return fill(
      read_command(node), [](const Placeholder& placeholder, const SourcePosition& where) -> Words {
        throw Error(where, "`notify` takes no placeholder, such as {" + placeholder.name + "}",
                    "read $SWEEPQ_MESSAGE and its like, or double the braces");
      });
}

}  // namespace sweepq

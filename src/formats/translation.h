#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.h"
#include "formats/reader.h"
#include "spec/definition.h"
#include "spec/document.h"
#include "spec/fields.h"

// What the readers share that turn another tool's file into a document of ours. Its nodes keep the
// positions of what they were made from, so that later errors point into the user's file.

namespace sweepq {

struct Translation {
  Node document;
  /// What names the experiment, and where relative paths start. Both are absolute.
  Path file;
  Path folder;
};

/// Reads a file that was written for a Python program. `name` is how the user spelled it.
std::string read_foreign_file(const Path& file, const std::string& name);

/// Text that is neither a boolean nor null, whatever it spells.
Node text_node(std::string text, SourcePosition where);
/// The same, for where placeholders are filled: braces in it stay as they are.
Node literal_node(std::string_view text, SourcePosition where);
Node map_node(std::string key, Node member);

/// Null if the key is absent, or Python would read it as None or as empty text.
const Node* given(const Node& map, std::string_view key);
const Node& required(const Node& map, std::string_view key, std::string_view advice);

/// A scalar as Python's `str` would print it once it is read.
std::string printed(const Node& scalar);

/// Copies a scalar setting under our name for it, if it is given.
void copy_setting(const Node& from, std::string_view key, Node& to, std::string our_key);

void warn_of_unknown_keys(const Node& map, Keys known, Remarks& remarks);

/// One warning that names each of `keys` that is given. `reason` follows "since".
void warn_of_idle_keys(const Node& map, Keys keys, std::string_view reason, Remarks& remarks);

/// A parameter with what its values ask of those who pass them on.
struct Swept {
  /// A member of our `params`.
  Node domain;
  bool has_booleans = false;
  bool has_collections = false;
  /// All are text that can stand between either kind of quotes as it is.
  bool is_simple_text = false;
  /// SWEEPQ_PARAMS would give one of them another type.
  bool needs_types = false;

  const std::string& name() const { return domain.key; }
  /// A placeholder for Python's `str` of the value.
  std::string placeholder() const;
};

Swept constant_of(const Node& value, Remarks& remarks);
Swept choice_of(const Node& list, Remarks& remarks);

/// `{kind: [a, b]}`, whose draws are rounded to the nearest multiple of `q` if there is one, even
/// beyond the bounds.
Node distribution_node(const std::string& kind, const Node& a, const Node& b, const Node* q);

/// The same between bounds, which may be equal.
Node bounded_node(const std::string& kind, const Node& low, const Node& high, const Node* q);

/// For `exp(uniform(low, high))`, or its inverse. It tells the range, and refuses one that
/// overflows. `advice` is for a user who gave the values where their logarithms belong.
struct Exponents {
  const Node& low;
  const Node& high;
  bool is_inverse = false;
  std::string_view advice;
};
Node log_uniform_node(const std::string& name, const Exponents& exponents, const Node* q,
                      Remarks& remarks);

/// Those that `-p` and `--seeds` set. The domain of `seed` is empty.
std::vector<Swept> parameters_of_flags(const SpecFlags& flags);

/// `--name` and `{name}` for each, or `{args}` if that comes to the same.
std::vector<std::string> spaced_arguments(const std::vector<Swept>& parameters);

}  // namespace sweepq

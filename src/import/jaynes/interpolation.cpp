#include "import/jaynes/interpolation.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <ctime>
#include <map>
#include <utility>

#include <fmt/format.h>
#include <re2/re2.h>

#include "base/text.h"
#include "expr/format_spec.h"
#include "expr/format_string.h"
#include "import/typed_value.h"
#include "spec/fields.h"
#include "spec/secrets.h"
#include "spec/shell_scanner.h"

namespace sweepq::jaynes {
namespace {

using expr::Fault;

/// `a[b]` is spelled `a.b`, and what has several names is given one.
std::string canonical_name(std::string name) {
  static const RE2 index(R"(\[([^\]]*)\])");
  RE2::GlobalReplace(&name, index, ".\\1");
  static const std::map<std::string, std::string> synonyms{
      {"NOW", "now"},
      {"RUN.now", "now"},
      {"run.now", "now"},
      {"UUID", "uuid"},
      {"run.uuid", "uuid"},
      {"CWD", "run.cwd"},
      {"PYPATHS.host", "run.pypaths.host"},
      {"PYPATHS.container", "run.pypaths.container"}};
  const auto synonym = synonyms.find(name);
  return synonym == synonyms.end() ? name : synonym->second;
}

/// strftime in local time, with Python's `%f`.
std::string format_time(TimePoint time, std::string_view spec) {
  const auto whole = std::chrono::floor<std::chrono::seconds>(time);
  const std::string fraction = fmt::format("{:06}", (time - whole) / 1us);
  const std::time_t seconds = std::chrono::system_clock::to_time_t(whole);
  std::tm local{};
  ::localtime_r(&seconds, &local);

  static const RE2 piece("(?s)(%[-_0^#]?.?|[^%]+)");
  re2::StringPiece rest(spec.data(), spec.size());
  std::string formatted;
  for (std::string code; RE2::Consume(&rest, piece, &code);) {
    if (code == "%f" || !code.starts_with('%')) {
      formatted += code == "%f" ? fraction : code;
      continue;
    }
    std::array<char, 128> buffer{};
    formatted.append(buffer.data(),
                     std::strftime(buffer.data(), buffer.size(), code.c_str(), &local));
  }
  return formatted;
}

/// `now` with a format, or one of its attributes, such as `now.year`.
std::optional<std::string> time_field(TimePoint now, const std::string& name,
                                      std::string_view spec) {
  static const std::map<std::string, std::string_view> attributes{
      {"now.year", "%Y"},   {"now.month", "%m"},  {"now.day", "%d"},        {"now.hour", "%H"},
      {"now.minute", "%M"}, {"now.second", "%S"}, {"now.microsecond", "%f"}};
  if (name == "now") {
    return format_time(now, spec.empty() ? "%Y-%m-%d %H:%M:%S.%f" : spec);
  }
  if (const auto attribute = attributes.find(name); attribute != attributes.end()) {
    return expr::format(expr::make_int(std::stoll(format_time(now, attribute->second))), spec);
  }
  return std::nullopt;
}

/// A login on the host has its own, which the submitter's must not replace.
bool belongs_to_login(std::string_view name) {
  static const RE2 names("HOME|USER|LOGNAME|SHELL|PWD|HOSTNAME|TMPDIR|LANG|[A-Z_]*PATH");
  return RE2::FullMatch(std::string(name), names);
}

/// The shell stops if the variable is unset, so that `rm -r {secret.DIR}/tmp` cannot go astray.
std::string reference_at(const ShellPlace& place, const std::string& variable,
                         const SourcePosition& where) {
  using Place = ShellPlace::Context;
  std::string reference = "${" + variable + "?}";
  switch (place.context) {
    case Place::bare:
      return '"' + reference + '"';
    case Place::single_quotes:
      return "'\"" + reference + "\"'";
    case Place::ansi_c_quotes:
      return "'\"" + reference + "\"$'";
    case Place::quoted_here_document:
    case Place::unusable:
      throw Error(where, "the shell could not fill in " + variable + " where it stands",
                  "move it out of the quoted here-document, or from behind the backslash");
    default:
      return reference;
  }
}

Error unknown_name(const SourcePosition& where, std::string_view field, const Node& keywords) {
  std::vector<std::string> known{"now",       "uuid",    "env.NAME",           "secret.NAME",
                                 "RUN.count", "run.cwd", "mounts[0].host_path"};
  std::ranges::transform(keywords.children, std::back_inserter(known), &Node::key);
  return {where, "unknown name " + in_quotes("{" + std::string(field) + "}"),
          "use one of " + join(known, ", ") + ", or double the braces that are for the shell"};
}

}  // namespace

void Interpolator::Filling::add_variable(std::string name, std::string_view spec) {
  if (!spec.empty()) {
    throw Fault("a value that is filled in later cannot take the format " + in_quotes(spec));
  }
  text += shell_marker;
  variables.push_back(std::move(name));
}

std::string Interpolator::fill(const Node& text, Use use) {
  Filling filling{.use = use, .where = text.where};
  add_text(text_of(text), filling);

  const std::vector<ShellPlace> places = scan_shell(filling.text);
  const std::vector<std::string_view> literals = split(filling.text, shell_marker);
  std::string filled(literals.front());
  for (std::size_t i = 0; i < filling.variables.size(); ++i) {
    const std::string& variable = filling.variables[i];
    filled += use == Use::setting ? "${" + variable + "}"
                                  : reference_at(places.at(i), variable, text.where);
    filled += literals[i + 1];
  }
  return filled;
}

void Interpolator::add_text(std::string_view text, Filling& filling) {
  const auto fault = expr::split_format_string(
      text, [&](std::string_view literal) { filling.text += literal; },
      [&](std::string_view field) -> std::optional<expr::FormatFault> {
        try {
          add_field(field, filling);
          return std::nullopt;
        } catch (const Fault& problem) {
          return expr::FormatFault{.problem = problem.what()};
        }
      });
  if (fault) {
    throw Error(filling.where, fault->problem, "write it as Python's str.format takes it");
  }
}

void Interpolator::add_field(std::string_view field, Filling& filling) {
  static const RE2 environment(R"(env\.([A-Za-z_]\w*))");
  static const RE2 secret(R"(secret\.(\w+))");
  static const RE2 mount(R"(mounts\.(\d{1,6})\.(host|container)_path)");
  static const RE2 python_paths(R"(run\.pypaths\.(host|container))");

  const std::size_t colon = std::min(field.find(':'), field.size());
  const std::string name = canonical_name(std::string(field.substr(0, colon)));
  const std::string_view spec = field.substr(std::min(colon + 1, field.size()));
  std::string part;
  std::size_t index = 0;
  if (const auto time = time_field(context_.now, name, spec)) {
    filling.text += *time;
  } else if (name == "uuid" && filling.use != Use::setting && !filling.is_mount_path) {
    filling.add_variable("SWEEPQ_TRIAL", spec);
  } else if (name == "uuid" || name == "run.cwd") {
    const std::string& value = name == "uuid" ? context_.uuid : context_.current_folder.native();
    filling.text += expr::format(expr::make_str(value), spec);
  } else if (name == "RUN.count" || name == "run.count") {
    add_count(name == "RUN.count" ? 1 : 0, spec, filling);
  } else if (RE2::FullMatch(name, environment, &part)) {
    add_environment(part, spec, filling);
  } else if (RE2::FullMatch(name, secret, &part)) {
    filling.add_variable(std::string(secret_prefix) + part, spec);
  } else if (!filling.is_mount_path && RE2::FullMatch(name, mount, &index, &part)) {
    if (index >= mounts_.size()) {
      throw Error(filling.where, fmt::format("this mode has no mount {}", index),
                  "they count from 0");
    }
    add_mount_path(mounts_[index], part == "container", filling);
  } else if (!filling.is_mount_path && RE2::FullMatch(name, python_paths, &part)) {
    add_python_paths(part == "container", filling);
  } else if (const Node* keyword = context_.keywords.find(name)) {
    filling.text += expr::format(typed_value(*keyword), spec);
  } else {
    throw unknown_name(filling.where, field, context_.keywords);
  }
}

void Interpolator::add_environment(const std::string& name, std::string_view spec,
                                   Filling& filling) {
  const std::optional<std::string> value = context_.variables.get(name);
  if (!value) {
    throw Error(filling.where, "the variable " + name + " is not set", "export it first");
  }
  if (filling.use == Use::setting || belongs_to_login(name)) {
    filling.text += expr::format(expr::make_str(*value), spec);
  } else {
    filling.add_variable(name, spec);
    forwarded_.insert(name);
  }
}

void Interpolator::add_count(int first, std::string_view spec, Filling& filling) {
  if (filling.use == Use::setting || filling.is_mount_path) {
    const std::string count = expr::format(expr::make_int(first), spec);
    remarks_.warn(filling.where, "trials are not numbered, so the count here is always " + count);
    filling.text += count;
  } else {
    remarks_.warn(filling.where, "trials are not numbered, so the count here is the trial's id");
    filling.add_variable("SWEEPQ_TRIAL", {});
  }
}

void Interpolator::add_mount_path(const MountPaths& mount, bool in_container, Filling& filling) {
  const std::optional<Node>& path =
      in_container && mount.container_path ? mount.container_path : mount.host_path;
  if (!mount.variable.empty() && filling.use == Use::script) {
    filling.add_variable(mount.variable, {});
  } else if (path && (mount.variable.empty() || (in_container && mount.container_path))) {
    filling.is_mount_path = true;
    add_text(text_of(*path), filling);
    filling.is_mount_path = false;
  } else {
    throw Error(filling.where, "sweepq places this mount itself, and only a trial is told where",
                "use its path in `startup`, `envs`, `pypath` or `work_dir`");
  }
}

void Interpolator::add_python_paths(bool in_container, Filling& filling) {
  std::string_view separator;
  for (const MountPaths& mount : mounts_) {
    if (mount.is_on_pypath) {
      filling.text += std::exchange(separator, ":");
      add_mount_path(mount, in_container, filling);
    }
  }
}

bool is_dated(const Node& text) {
  static const RE2 field(R"((?i)\{(run\.)?(now|uuid)\b)");
  return RE2::PartialMatch(text.text, field);
}

}  // namespace sweepq::jaynes

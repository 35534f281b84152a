#include "import/format.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "import/autoexperiment/config.h"
#include "import/azure/pipeline.h"
#include "import/jaynes/modes.h"
#include "import/notebook/papermill.h"
#include "import/translation.h"
#include "import/wandb/sweep.h"

namespace sweepq {
namespace {

constexpr std::array all_formats{&wandb::file_format, &autoexperiment::file_format,
                                 &azure::file_format, &papermill::file_format,
                                 &jaynes::file_format};

template <class Test>
const FileFormat* first_format(const Test& test) {
  const auto found =
      std::ranges::find_if(all_formats, [&](const FileFormat* one) { return test(*one); });
  return found == all_formats.end() ? nullptr : *found;
}

const FileFormat* guess_format(const Path& name, const Path& current_folder) {
  const Path path = current_folder / name;
  const FileFormat* by_path = first_format(
      [&](const FileFormat& one) { return one.matches_path && one.matches_path(path); });
  // A pipe can be read only once.
  if (std::error_code unreadable; by_path != nullptr || !fs::is_regular_file(path, unreadable)) {
    return by_path;
  }
  try {
    std::vector<std::string> repeats;  // The format's own reader judges those.
    const Node file = parse_foreign_file(name, current_folder, &repeats);
    return first_format(
        [&](const FileFormat& one) { return one.matches_document && one.matches_document(file); });
  } catch (const Error&) {
    return nullptr;  // Our own reader will say what is wrong with it.
  }
}

}  // namespace

std::span<const FileFormat* const> foreign_formats() {
  return all_formats;
}

const FileFormat* format_of(const SpecFlags& flags, const ForeignFlags& foreign,
                            const Path& current_folder) {
  if (!foreign.from) {
    return flags.file ? guess_format(*flags.file, current_folder) : nullptr;
  }
  place_of(text_node(*foreign.from, {"--from"}), format_names(), "format");  // Throws if unknown.
  if (!flags.file) {
    throw Error({"--from"}, "there is no file to read", "name one");
  }
  return first_format([&](const FileFormat& one) { return one.name == *foreign.from; });
}

const FileFormat& job_list_format() {
  return *first_format([](const FileFormat& one) { return one.command_for_each_job != nullptr; });
}

std::string convertible_formats(std::string_view FileFormat::* label) {
  std::vector<std::string> labels;
  for (const FileFormat* format : all_formats) {
    if (format->why_not_convertible.empty()) {
      labels.emplace_back(format->*label);
    }
  }
  return join(std::span(labels).first(labels.size() - 1), ", ") + " or " + labels.back();
}

std::vector<std::string_view> format_names() {
  std::vector<std::string_view> names;
  for (const FileFormat* format : all_formats) {
    names.push_back(format->name);
  }
  std::ranges::sort(names);
  names.emplace_back("sweepq");
  return names;
}

}  // namespace sweepq


#include "submit/doctor.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/json.h"
#include "base/text.h"
#include "base/utf8.h"
#include "cli/print/result_views.h"
#include "cli/print/terminal.h"
#include "cli/verbs.h"
#include "import/target_file.h"
#include "spec/config.h"
#include "submit/project.h"
#include "targets/config_files.h"

namespace sweepq {
namespace {

/// Old modes abound, so none is contacted unless it is named.
void mention_modes() {
  try {
    if (const std::vector<std::string> modes = nearest_foreign_targets(fs::current_path());
        !modes.empty()) {
      say(fmt::format("{} has more targets, and `sweepq doctor NAME` checks one: {}",
                      target_file_noun, join(modes, ", ")));
    }
  } catch (const Error& error) {
    warn(error.what());
  }
}

}  // namespace

ExitStatus doctor_verb(const CommonOptions& common, const SelectOptions& options) {
  const Project project = find_project(common.workspace);
  const Config config = load_config(project.config_files);
  std::vector<std::string> known = target_names(config);
  for (const std::string& name : options.names) {
    if (std::ranges::count(known, name) == 0) {
      std::ranges::copy(nearest_foreign_targets(fs::current_path()), std::back_inserter(known));
    }
    if (std::ranges::count(known, name) == 0) {
      throw Error(fmt::format("unknown target '{}'", name), suggest(name, known));
    }
  }

  bool is_all_fine = true;
  JsonArrayPrinter array;
  for (const std::string& target : options.names.empty() ? known : options.names) {
    print(common.json ? "" : paint(printable(target), Style::bold, stdout) + '\n');
    for (const auto& [is_fine, text] :
         examine_target(target, config, project.workspace, terminal())) {
      is_all_fine = is_all_fine && is_fine;
      if (common.json) {
        array.add(to_text({{"target", target}, {"ok", is_fine}, {"text", text}}));
      } else {
        print_line(fmt::format(
            "  {}  {}",
            is_fine ? paint("ok  ", Style::good, stdout) : paint("fix ", Style::bad, stdout),
            printable(text)));
      }
    }
  }
  if (common.json) {
    array.finish();
  }
  if (options.names.empty()) {
    mention_modes();
  }
  return is_all_fine ? ExitStatus::ok : ExitStatus::bad_input;
}

}  // namespace sweepq

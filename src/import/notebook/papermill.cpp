#include "import/notebook/papermill.h"

#include <algorithm>

#include <fmt/format.h>
#include <re2/re2.h>

#include "base/text.h"
#include "import/translation.h"
#include "spec/flags.h"
#include "spec/notebook.h"

namespace sweepq::papermill {
namespace {

Notebook required_notebook(const Path& file, const std::string& name) {
  require_file(file, name, {});
  std::optional<Notebook> notebook = read_notebook(file);
  if (!notebook) {
    throw Error({name}, "this cannot be read as a notebook",
                "open it in Jupyter, and save it again");
  }
  return std::move(*notebook);
}

/// The variables that lines such as `lr = 0.1` and `lr: float = 0.1`, or R's `lr <- 0.1`, set.
std::vector<std::string> variables_set_in(const CodeCell& cell) {
  static const RE2 assignment(R"((?m)(?:^|;[ \t]*)([\pL_][\pL\w., \t]*)(?::[^=\n]+)?(?:=[^=]|<-))");
  std::vector<std::string> names;
  std::string targets;
  for (re2::StringPiece rest = cell.source; RE2::FindAndConsume(&rest, assignment, &targets);) {
    for (const std::string_view target : split(targets, ',')) {
      names.emplace_back(trim(target));
    }
  }
  return names;
}

/// It runs in its own folder, as in Jupyter. Like a command after `--`, it has no spec file.
Reading read_as_command(const ReadRequest& request) {
  const Path& name = request.flags.file.value();
  check_flag_text(name.native(), "the file's name");
  if (!request.flags.command.empty()) {
    throw Error(
        {name}, "a notebook takes no command after --",
        "to give papermill more flags, write its whole command there, with {args:papermill}");
  }
  const Path file = request.current_folder / name;
  const std::string spelled = escape_placeholders(file.filename().native());
  std::vector<std::string> words{"papermill", (spelled.starts_with('-') ? "./" : "") + spelled,
                                 "{trial_dir}/" + spelled, "--log-output", "{args:papermill}"};
  if (!required_notebook(file, name).names_kernel) {
    words.insert(words.end(), {"--kernel", "python3", "--language", "python"});
  }
  Node command = Node::list({}, {name});
  for (const std::string& word : words) {
    command.children.push_back(Node::scalar(word, {name}));
  }
  Reading reading{{},
                  {.document = map_node("command", std::move(command)),
                   .folder = path_from_project(file.parent_path(), request.project)}};
  complete_definition(reading.definition, request.flags, request.current_folder,
                      file.parent_path());
  return reading;
}

bool is_notebook_file(const Path& path) {
  return is_notebook_name(path.native());
}

}  // namespace

constexpr FileFormat file_format{.name = "notebook",
                                 .noun = "a notebook",
                                 .matches_path = is_notebook_file,
                                 .read = read_as_command,
                                 .conversion_example = "train.ipynb -p lr=0.1,0.01 > sweep.yaml"};

void require_parameters(const Path& file, const std::string& name,
                        const std::vector<std::string>& parameters) {
  const std::vector<CodeCell> cells = required_notebook(file, name).cells;
  const auto tagged = std::ranges::find_if(cells, &CodeCell::has_parameters);
  for (const std::string& parameter : parameters) {
    if (tagged == cells.end()) {
      throw Error({name},
                  "no cell has the tag `parameters`, so the notebook would keep its own values",
                  fmt::format("add that tag to the cell that sets {} (in JupyterLab, under "
                              "Property Inspector)",
                              parameter));
    }
    if (const auto known = variables_set_in(*tagged); std::ranges::count(known, parameter) == 0) {
      throw Error({name}, "the cell with the tag `parameters` does not set " + in_quotes(parameter),
                  nearest(parameter, known) ? suggest(parameter, known)
                                            : "give it its default there, and in no later cell");
    }
  }
}

}  // namespace sweepq::papermill

#include "import/notebook/papermill.h"

#include "import/notebook/parameter_cell.h"
#include "import/translation.h"
#include "spec/flags.h"
#include "spec/notebook.h"

namespace sweepq::papermill {
namespace {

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

}  // namespace sweepq::papermill

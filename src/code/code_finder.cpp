#include "code/code_finder.h"

#include <algorithm>
#include <deque>

#include <re2/re2.h>

#include "base/child.h"
#include "base/text.h"
#include "base/utf8.h"
#include "spec/base_config/base_config.h"
#include "spec/notebook.h"
#include "spec/parcel.h"
#include "spec/renderer.h"
#include "stand_ins/stand_ins.h"

namespace sweepq {
namespace {

constexpr std::size_t most_files = 5000;
constexpr std::size_t largest_text = std::size_t{1} << 20U;

bool is_a_file(const Path& path) {
  std::error_code unreadable;
  return fs::is_regular_file(path, unreadable);
}

bool is_a_folder(const Path& path) {
  std::error_code unreadable;
  return fs::is_directory(path, unreadable);
}

Path tidied(const Path& path) {
  return without_trailing_slash(path.lexically_normal());
}

/// One that cannot be read names nothing.
std::string text_in(const Path& file) {
  try {
    return read_file(file, largest_text);
  } catch (const SystemError&) {
    return {};
  }
}

/// These differ between shells, machines or trials, and say nothing of what is computed.
bool is_incidental(const std::string& variable) {
  static const RE2 name(
      R"((SWEEPQ|SLURM|SSH|XDG|LC|BASH|TORCHELASTIC|PMIX?|OMPI|NCCL|CONDA|TMUX)(_\w*)?|)"
      R"(\w*(RANK|WORLD_SIZE|_NUM_THREADS|_VISIBLE_DEVICES)|MASTER_(ADDR|PORT)|NNODES|)"
      R"(PYTHONUNBUFFERED|(LD_LIBRARY_|PYTHON)?PATH|VIRTUAL_ENV|HOME|USER|)"
      R"(LOGNAME|HOSTNAME|(OLD)?PWD|TMPDIR|SHELL|SHLVL|TERM|COLUMNS|LINES|DISPLAY|LANG|PS1|_)");
  return RE2::FullMatch(variable, name) || is_stand_in_variable(variable);
}

bool is_installed(const Path& file) {
  static const RE2 library(
      R"(/(site|dist)-packages/|/node_modules/|^/(bin|etc|usr/(bin|lib|share))/)");
  const Path prefix = file.parent_path().parent_path();
  return RE2::PartialMatch(file.native(), library) || path_exists(prefix / "pyvenv.cfg") ||
         path_exists(prefix / "conda-meta");
}

/// The parameters in words such as `configs/{model}.yaml`, `-m {model}` and `cd {task}`.
std::set<std::string> find_params_in_paths(const Recipe& recipe) {
  static const RE2 word_pattern(R"(([^\s;&|()<]+))");
  static const RE2 leads_to_code(R"(-m|cd|make|source|\.|(ba)?sh|python[\d.]*|--config-\w+)");
  std::string text = recipe.workdir ? "cd " + recipe.workdir->source : "";
  for (const Template* part : recipe.command.templates()) {
    text += ' ' + part->source;
  }
  std::erase_if(text, [](char letter) { return letter == '"' || letter == '\''; });
  std::set<std::string> names;
  std::string before = "sh";
  std::string word;
  for (re2::StringPiece rest = text; RE2::FindAndConsume(&rest, word_pattern, &word);
       before = word) {
    if ((is_script_name(word) || is_config_name(word) || RE2::FullMatch(before, leads_to_code)) &&
        !before.ends_with('>')) {
      for (const Placeholder& placeholder : parse_template(word, {}).placeholders) {
        names.insert(placeholder.name);
      }
    }
  }
  return names;
}

}  // namespace

/// One walk from a trial's command through all that it names.
class CodeFinder::Search {
 public:
  explicit Search(CodeFinder& finder) : finder_(finder), variables_(finder.variables_) {}

  FoundCode run(const Params& params) {
    read_command(params);
    // A later file may add a folder in which an earlier one's import is found.
    for (std::size_t clues = SIZE_MAX; std::exchange(clues, count_clues()) != count_clues();) {
      // NOLINTNEXTLINE(modernize-loop-convert): the list grows meanwhile.
      for (std::size_t place = 0; place < scripts_.size(); ++place) {
        follow(Script(scripts_[place]));  // A copy, since it adds to the list.
      }
    }
    for (const Path& output : outputs_) {
      found_.hashes.erase(name_of(output));
      found_.stamps.erase(output);
    }
    // Trials get the base config as it was at the `run`, whatever has become of the file since.
    if (const auto& config = finder_.step_->recipe.config) {
      found_.hashes[name_of(tidied(finder_.bindings_.folder / config->file()))] = config->hash();
    }
    return std::move(found_);
  }

 private:
  struct Script {
    Path folder;
    const Mentions* mentions = nullptr;
  };

  std::size_t count_clues() const {
    return working_folders_.size() + import_folders_.size() + config_names_.size() +
           config_folders_.size() + (found_.imports_by_value ? 1 : 0);
  }

  void read_command(const Params& params) {
    const Recipe& recipe = finder_.step_->recipe;
    const Bindings& bindings = finder_.bindings_;
    const Renderer renderer(*finder_.step_, params, bindings);
    const Path start = bindings.frozen_folder.value_or(bindings.folder);
    const Path workdir = recipe.workdir ? renderer.path(*recipe.workdir, start) : start;
    for (const auto& [name, value] : recipe.environment.variables) {
      variables_.set(name, renderer.text(value));
      set_by_spec_.insert(name);
    }
    const Prelude prelude = renderer.prelude(recipe.environment);
    for (const std::string& lines : prelude.setup) {
      read_shell(lines, variables_, command_);
    }
    const Words words = renderer.command(recipe.command);
    read_words(words, variables_, command_);
    read_what_gets_the_values(recipe, words);
    if (prelude.venv) {
      put_first_in_path(*prelude.venv / "bin");
    }
    for (const std::string& script : command_.sourced) {
      if (script.ends_with("bin/activate")) {
        put_first_in_path(tidied(workdir / script).parent_path());
      }
    }
    if (const std::optional<std::string> parcel = parcel_of(*finder_.step_)) {
      const Path parcels = bindings.frozen_folder ? parcels_in_snapshot(start)
                                                  : parcels_in_workspace(bindings.workspace);
      read_parcel(parcels / *parcel);
    }
    scripts_.push_back({workdir, &command_});
    working_folders_.insert(workdir);
    for (const MountSpec& mount : recipe.mounts) {
      if (mount.kind == MountSpec::Kind::code) {
        working_folders_.insert(renderer.path(mount.source, start));
      }
    }
    const std::string python_path = variables_.get("PYTHONPATH").value_or("");
    for (const std::string_view folder : split(python_path, ':')) {
      import_folders_.insert(tidied(workdir / folder));
    }
    const auto named = std::ranges::find_if(command_.scripts, is_python);
    const std::optional<Path> python =
        named != command_.scripts.end()
            ? workdir / *named
            : find_program({.argv = {command_.programs.contains("python3") ? "python3" : "python"},
                            .variables = variables_});
    for (const Path& folder : finder_.editable_installs(python.value_or("/"))) {
      import_folders_.insert(folder);
    }
  }

  /// A base config names classes and files. A notebook is code even if it is named like an output.
  void read_what_gets_the_values(const Recipe& recipe, const Words& words) {
    if (recipe.config) {
      read_config(recipe.config->text(), command_);
    }
    const auto notebook = std::ranges::find_if(words, is_notebook_name);
    if (recipe.arguments.styles.contains("papermill") && notebook != words.end()) {
      command_.scripts.insert(*notebook);
    }
  }

  void put_first_in_path(const Path& folder) {
    variables_.set("PATH", folder.native() + ':' + variables_.get("PATH").value_or(""));
  }

  /// A trial's id covers a swept function itself, but not what it imports.
  void read_parcel(const Path& parcel) {
    read_python(text_in(parcel / "uses.py"), command_);
    const Bindings& bindings = finder_.bindings_;
    const std::string folders = text_in(parcel / "import_folders");
    for (const std::string_view folder : split(folders, '\n')) {
      const Path copy = tidied(bindings.frozen_folder.value_or(bindings.folder) /
                               Path(folder).lexically_relative(bindings.folder));
      import_folders_.insert(is_a_folder(copy) ? copy : Path(folder));
    }
  }

  void follow(const Script& script) {
    const Mentions& mentions = *script.mentions;
    take_clues(script);
    for (const std::string& name : mentions.scripts) {
      for (const Path& path : places_of(name, script)) {
        add_script(is_a_folder(path) ? path / "__main__.py" : path);
      }
    }
    for (const std::string& name : mentions.sourced) {
      for (const Path& path : places_of(name, script)) {
        add_if_in_project(path);
      }
    }
    for (const std::string& name : mentions.configs) {
      for (const Path& path : places_of(name, script)) {
        add_config(path);
      }
    }
    add_matches_and_makefiles(script);
    std::ranges::for_each(mentions.programs, [this](const auto& name) { add_program(name); });
    for (const std::string& module : mentions.modules) {
      add_module(module, script, /*whole_package=*/false);
    }
    for (const std::string& package : mentions.packages) {
      add_module(package, script, /*whole_package=*/true);
    }
    if (found_.imports_by_value) {
      for (const std::string& word : mentions.dotted_words) {
        add_module(word, script, /*whole_package=*/false);
      }
    }
    add_hydra_configs(script);
    for (const std::string& name : mentions.variables) {
      if (!is_incidental(name) && !set_by_spec_.contains(name) && is_valid_utf8(name)) {
        found_.hashes['$' + name] = hash_of_variable(finder_.variables_, name);
      }
    }
  }

  void add_matches_and_makefiles(const Script& script) {
    for (const std::string& pattern : script.mentions->patterns) {
      for (const Path& folder : places_of(".", script)) {
        for (const Path& path : match_glob(folder, pattern)) {
          is_script_name(pattern) ? add_script(tidied(path)) : add_config(tidied(path));
        }
      }
    }
    for (const auto& [name, goal] : script.mentions->make_goals) {
      for (const Path& path : places_of(name, script)) {
        const auto [recipes, is_new] = recipes_.try_emplace({path, goal});
        if (is_new && is_in_project(path) && is_a_file(path)) {
          add(path);
          read_makefile(text_in(path), goal, variables_, recipes->second);
          scripts_.push_back({path.parent_path(), &recipes->second});
        }
      }
    }
  }

  void take_clues(const Script& script) {
    const Mentions& mentions = *script.mentions;
    found_.imports_by_value = found_.imports_by_value || mentions.imports_by_value;
    config_names_.insert(mentions.config_names.begin(), mentions.config_names.end());
    config_folders_.insert(mentions.config_folders.begin(), mentions.config_folders.end());
    if (!taken_.insert(&mentions).second) {
      return;  // Or `cd ..` would lead further up each time.
    }
    for (const std::string& name : mentions.working_folders) {
      std::ranges::copy_if(places_of(name, script),
                           std::inserter(working_folders_, working_folders_.end()), is_a_folder);
    }
    for (const std::string& name : mentions.outputs) {
      outputs_.merge(places_of(name, script));
    }
    // A script that changes `sys.path` nearly always starts from its own folder, or one above.
    std::set<Path> starts = working_folders_;
    starts.insert(script.folder);
    for (Path above = script.folder;
         mentions.changes_import_path && is_in_project(above) && above != above.parent_path();) {
      starts.insert(above = above.parent_path());
    }
    for (const Path& start : starts) {
      if (mentions.changes_import_path) {
        import_folders_.insert(start);
      }
      for (const std::string& name : mentions.import_folders) {
        if (const Path folder = tidied(start / name); is_a_folder(folder)) {
          import_folders_.insert(folder);
        }
      }
    }
  }

  std::set<Path> places_of(const std::string& name, const Script& script) const {
    if (name.starts_with("~/")) {
      return {tidied(finder_.bindings_.home.value_or("/") / name.substr(2))};
    }
    std::set<Path> places{tidied(script.folder / name)};
    for (const Path& folder : working_folders_) {
      places.insert(tidied(folder / name));
    }
    return places;
  }

  bool is_in_project(const Path& path) const {
    return is_inside(finder_.original_of(path), finder_.top_);
  }

  std::string name_of(const Path& path) const {
    return finder_.original_of(path).lexically_relative(finder_.bindings_.workspace.parent_path());
  }

  bool may_be_code(const Path& path) const {
    const Path original = finder_.original_of(path);
    return !is_inside(original, finder_.bindings_.workspace) &&
           !finder_.spec_files_.contains(original) && is_valid_utf8(path.native()) &&
           !is_installed(path);
  }

  void add(const Path& path) {
    if (scripts_.size() > most_files || !seen_.insert(path).second || !is_a_file(path) ||
        !may_be_code(path)) {
      return;
    }
    const File& file = finder_.read(path, variables_);
    found_.hashes[name_of(path)] = file.hash;
    found_.stamps[path] = file.stamp;
    scripts_.push_back({path.parent_path(), &file.mentions});
  }

  void add_if_in_project(const Path& path) {
    if (is_in_project(path)) {
      add(path);
    }
  }

  void add_config(const Path& path) {
    if (is_a_file(path) && std::cmp_less(size_of_file(path), largest_text)) {
      add(path);
    }
  }

  void add_script(const Path& path) {
    is_script_name(path.native()) ? add(path) : add_if_in_project(path);
    if (found_.hashes.contains(name_of(path))) {
      add_import_folders_of(path);
    } else if (is_script_name(path.native()) && may_be_code(path)) {
      found_.stamps[path] = stamp_of(path);  // It may yet be written.
    }
  }

  /// Its own folder, and those that `pip install -e` would add for a project around it.
  void add_import_folders_of(const Path& script) {
    import_folders_.insert(script.parent_path());
    for (Path folder = script.parent_path(); is_in_project(folder) && folder.has_relative_path();
         folder = folder.parent_path()) {
      if (path_exists(folder / "pyproject.toml") || path_exists(folder / "setup.py")) {
        import_folders_.insert({folder, folder / "src"});
      }
    }
  }

  /// An installed command may be no more than an import of the project's package.
  void add_program(const std::string& name) {
    const std::optional<Path> found = programs_.insert(name).second && !name.empty()
                                          ? find_program({.argv = {name}, .variables = variables_})
                                          : std::nullopt;
    if (!found) {
      return;
    }
    if (is_in_project(*found) && may_be_code(*found)) {
      add_script(tidied(*found));
    } else if (path_exists(found->parent_path().parent_path() / "pyvenv.cfg") ||
               path_exists(found->parent_path().parent_path() / "conda-meta")) {
      if (const File& file = finder_.read(*found, variables_); file.language == Language::python) {
        scripts_.push_back({found->parent_path(), &file.mentions});
      }
    }
  }

  void add_module(const std::string& name, const Script& script, bool whole_package) {
    const std::size_t dots = std::min(name.find_first_not_of('.'), name.size());
    std::set<Path> starts;
    if (dots > 0) {
      Path package = script.folder;
      for (std::size_t level = 1; level < dots; ++level) {
        package = package.parent_path();
      }
      add(package / "__init__.py");
      starts = {package};
    } else if (name != "sweepq" && !name.starts_with("sweepq.")) {
      starts = import_folders_;
      starts.insert(working_folders_.begin(), working_folders_.end());
    }
    for (const Path& start : starts) {
      if (const auto package = add_module_from(start, std::string_view(name).substr(dots));
          package && whole_package) {
        add_tree(*package, ".py");
      }
    }
  }

  /// Adds the packages on the way too. Returns the folder, if the name is that of one.
  std::optional<Path> add_module_from(Path place, std::string_view name) {
    if (name.empty()) {
      return place;
    }
    for (const std::string_view part : split(name, '.')) {
      const std::set<std::string>& names = listing_of(place);
      if (names.contains(std::string(part) + ".py")) {
        add(place / (std::string(part) + ".py"));
      }
      if (!names.contains(std::string(part))) {
        return std::nullopt;
      }
      place /= part;
      add(place / "__init__.py");
    }
    return place;
  }

  /// One listing answers for all the libraries that are not in the folder.
  const std::set<std::string>& listing_of(const Path& folder) {
    const auto [entry, is_new] = listings_.try_emplace(folder);
    std::error_code unreadable;
    if (is_new && !is_installed(folder / "")) {
      for (fs::directory_iterator child(folder, unreadable), end; !unreadable && child != end;
           child.increment(unreadable)) {
        entry->second.insert(child->path().filename());
      }
    }
    return entry->second;
  }

  void add_tree(const Path& folder, std::string_view ending) {
    for (const std::string& name : listing_of(folder)) {
      std::error_code unreadable;
      if (name.ends_with(ending)) {
        add(folder / name);
      } else if (!name.starts_with('.') &&
                 fs::is_directory(fs::symlink_status(folder / name, unreadable))) {
        add_tree(folder / name, ending);
      }
    }
  }

  /// Hydra looks from the folder of the script that names its main config.
  void add_hydra_configs(const Script& script) {
    if (script.mentions->config_names.empty() && script.mentions->config_folders.empty()) {
      return;
    }
    for (const std::string& name : config_folders_) {
      for (const Path& folder : places_of(name, script)) {
        if (!is_inside(script.folder, folder)) {
          add_tree(folder, ".yaml");
        } else {
          add_main_configs(folder);
        }
      }
    }
    add_main_configs(script.folder);
  }

  /// In a folder that holds more than configs, only the groups that the main config names count.
  void add_main_configs(const Path& folder) {
    for (const std::string& name : config_names_) {
      const Path file = folder / (is_config_name(name) ? name : name + ".yaml");
      add_config(file);
      const std::string text = text_in(file);
      for (const std::string& group : listing_of(folder)) {
        if (text.find("- " + group + ':') != std::string::npos) {
          add_tree(folder / group, ".yaml");
        }
      }
    }
  }

  CodeFinder& finder_;
  /// With the step's `env`.
  Variables variables_;
  std::set<std::string> set_by_spec_;
  Mentions command_;
  /// By makefile and goal.
  std::map<std::pair<Path, std::string>, Mentions> recipes_;
  std::deque<Script> scripts_;
  std::set<const Mentions*> taken_;
  std::set<Path> seen_;
  std::set<std::string> programs_;
  std::set<Path> working_folders_;
  std::set<Path> import_folders_;
  std::set<std::string> config_folders_;
  std::set<std::string> config_names_;
  std::set<Path> outputs_;
  std::map<Path, std::set<std::string>> listings_;
  FoundCode found_;
};

CodeFinder::CodeFinder(std::shared_ptr<const Step> step, Bindings bindings, Variables submitters,
                       const std::vector<Path>& spec_files)
    : step_(std::move(step)),
      bindings_(std::move(bindings)),
      variables_(std::move(submitters)),
      spec_files_(spec_files.begin(), spec_files.end()),
      top_(bindings_.workspace.parent_path()),
      params_in_paths_(find_params_in_paths(step_->recipe)) {
  bindings_.stand_in = "1";
  if (const std::optional<Path> git = find_upwards(bindings_.folder, ".git");
      git && !is_inside(git->parent_path(), top_)) {
    top_ = git->parent_path();
  }
  if (!is_inside(bindings_.folder, top_)) {
    top_ = bindings_.folder;
  }
}

FoundCode CodeFinder::find(const Params& params) {
  try {
    FoundCode found = step_->jobs ? FoundCode{} : Search(*this).run(params);
    imports_by_value_ = imports_by_value_ || found.imports_by_value;
    return found;
  } catch (const Error&) {
    return {};  // The command cannot be filled in, and its launch will say so.
  }
}

std::string CodeFinder::key_of(const Params& params) const {
  std::string key;
  for (const auto& [name, value] : params) {
    const bool is_word = value.kind == Value::Kind::text && !to_number(value);
    if (params_in_paths_.contains(name) ||
        (is_word &&
         (imports_by_value_ || is_script_name(value.text) || is_config_name(value.text)))) {
      key += name + '=' + to_string(value) + '\n';
    }
  }
  return key;
}

const CodeFinder::File& CodeFinder::read(const Path& path, const Variables& variables) {
  static const RE2 python_line(R"(^#![^\n]*python)");
  static const RE2 shell_line(R"(^#![^\n]*sh\b)");
  File& file = files_[path];
  const FileStamp stamp = stamp_of(path);
  if (file.stamp == stamp) {
    return file;
  }
  file = {.stamp = stamp, .hash = is_installed(path) ? "" : hash_of_file(path)};
  const std::string text = text_in(path);
  if (path.extension() == ".py" || RE2::PartialMatch(text, python_line)) {
    file.language = Language::python;
    read_python(text, file.mentions);
  } else if (is_notebook_name(path.native())) {
    file.language = Language::python;
    for (const CodeCell& cell : read_notebook(path).value_or(Notebook{}).cells) {
      read_python(cell.source, file.mentions);
    }
  } else if (is_config_name(path.native())) {
    file.language = Language::config;
    read_config(text, file.mentions);
  } else if (path.extension() == ".sh" || RE2::PartialMatch(text, shell_line) ||
             (!is_script_name(path.native()) && !is_makefile_name(path.native()) &&
              text.find('\0') == std::string::npos)) {
    file.language = Language::shell;
    read_shell(text, variables, file.mentions);
  }
  return file;
}

Path CodeFinder::original_of(const Path& path) const {
  const std::optional<Path>& frozen = bindings_.frozen_folder;
  return frozen && is_inside(path, bindings_.workspace / "snapshots")
             ? tidied(bindings_.folder / path.lexically_relative(*frozen))
             : path;
}

const std::vector<Path>& CodeFinder::editable_installs(const Path& python) {
  static const RE2 absolute_path(R"((?m)(?:^|')(/[^'\n]+))");
  if (editable_installs_) {
    return *editable_installs_;
  }
  std::vector<Path>& folders = editable_installs_.emplace();
  for (const Path& prefix :
       {python.parent_path().parent_path(), bindings_.home.value_or("/") / ".local"}) {
    for (const char* name : {"*.pth", "__editable__*.py"}) {
      for (const Path& file :
           match_glob(prefix, std::string("lib/python3*/site-packages/") + name)) {
        const std::string text = text_in(file);
        std::string found;
        for (re2::StringPiece rest = text; RE2::FindAndConsume(&rest, absolute_path, &found);) {
          // A .pth file names a folder of packages, and setuptools' finder a package.
          if (is_inside(found, top_)) {
            folders.push_back(file.extension() == ".py" ? Path(found).parent_path()
                                                        : tidied(found));
          }
        }
      }
    }
  }
  return folders;
}

}  // namespace sweepq

#include "code/code_finder.h"

#include <algorithm>
#include <deque>

#include <re2/re2.h>

#include "base/child.h"
#include "base/text.h"
#include "base/utf8.h"
#include "code/trial_command.h"
#include "spec/base_config/base_config.h"
#include "stand_ins/stand_ins.h"

namespace sweepq {
namespace {

constexpr std::size_t most_files = 5000;

/// These differ between shells, machines or trials, and say nothing of what is computed.
bool is_incidental(const std::string& variable) {
  static const RE2 name(
      R"((SWEEPQ|SLURM|SSH|XDG|LC|BASH|TORCHELASTIC|PMIX?|OMPI|NCCL|CONDA|TMUX)(_\w*)?|)"
      R"(\w*(RANK|WORLD_SIZE|_NUM_THREADS|_VISIBLE_DEVICES)|MASTER_(ADDR|PORT)|NNODES|)"
      R"(PYTHONUNBUFFERED|(LD_LIBRARY_|PYTHON)?PATH|VIRTUAL_ENV|HOME|USER|)"
      R"(LOGNAME|HOSTNAME|(OLD)?PWD|TMPDIR|SHELL|SHLVL|TERM|COLUMNS|LINES|DISPLAY|LANG|PS1|_)");
  return RE2::FullMatch(variable, name) || is_stand_in_variable(variable);
}

/// One walk from a trial's command through all that it names.
class CodeSearch {
 public:
  CodeSearch(ProjectFiles& files, const Variables& submitters, TrialCommand command)
      : files_(files),
        submitters_(submitters),
        command_(std::move(command)),
        scripts_{{command_.workdir, &command_.mentions}},
        working_folders_(command_.working_folders),
        import_folders_(command_.import_folders) {}

  FoundCode run() {
    // A later file may add a folder in which an earlier one's import is found.
    for (std::size_t clues = SIZE_MAX; std::exchange(clues, count_clues()) != count_clues();) {
      // NOLINTNEXTLINE(modernize-loop-convert): the list grows meanwhile.
      for (std::size_t place = 0; place < scripts_.size(); ++place) {
        follow(Script(scripts_[place]));  // A copy, since it adds to the list.
      }
    }
    for (const Path& output : outputs_) {
      found_.hashes.erase(files_.name_of(output));
      found_.stamps.erase(output);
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
      if (!is_incidental(name) && !command_.set_by_spec.contains(name) && is_valid_utf8(name)) {
        found_.hashes['$' + name] = hash_of_variable(submitters_, name);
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
        if (is_new && files_.is_in_project(path) && is_a_file(path)) {
          add(path);
          read_makefile(text_in(path), goal, command_.variables, recipes->second);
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
    for (Path above = script.folder; mentions.changes_import_path && files_.is_in_project(above) &&
                                     above != above.parent_path();) {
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
      return {tidied(files_.home() / name.substr(2))};
    }
    std::set<Path> places{tidied(script.folder / name)};
    for (const Path& folder : working_folders_) {
      places.insert(tidied(folder / name));
    }
    return places;
  }

  void add(const Path& path) {
    if (scripts_.size() > most_files || !seen_.insert(path).second || !is_a_file(path) ||
        !files_.may_be_code(path)) {
      return;
    }
    const SourceFile& file = files_.read(path, command_.variables);
    found_.hashes[files_.name_of(path)] = file.hash;
    found_.stamps[path] = file.stamp;
    scripts_.push_back({path.parent_path(), &file.mentions});
  }

  void add_if_in_project(const Path& path) {
    if (files_.is_in_project(path)) {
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
    if (found_.hashes.contains(files_.name_of(path))) {
      add_import_folders_of(path);
    } else if (is_script_name(path.native()) && files_.may_be_code(path)) {
      found_.stamps[path] = stamp_of(path);  // It may yet be written.
    }
  }

  /// Its own folder, and those that `pip install -e` would add for a project around it.
  void add_import_folders_of(const Path& script) {
    import_folders_.insert(script.parent_path());
    for (Path folder = script.parent_path();
         files_.is_in_project(folder) && folder.has_relative_path();
         folder = folder.parent_path()) {
      if (path_exists(folder / "pyproject.toml") || path_exists(folder / "setup.py")) {
        import_folders_.insert({folder, folder / "src"});
      }
    }
  }

  /// An installed command may be no more than an import of the project's package.
  void add_program(const std::string& name) {
    const std::optional<Path> found =
        programs_.insert(name).second && !name.empty()
            ? find_program({.argv = {name}, .variables = command_.variables})
            : std::nullopt;
    if (!found) {
      return;
    }
    if (files_.is_in_project(*found) && files_.may_be_code(*found)) {
      add_script(tidied(*found));
    } else if (is_python_environment(found->parent_path().parent_path())) {
      if (const SourceFile& file = files_.read(*found, command_.variables); file.is_python) {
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

  ProjectFiles& files_;
  const Variables& submitters_;
  TrialCommand command_;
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

}  // namespace

CodeFinder::CodeFinder(std::shared_ptr<const Step> step, Bindings bindings, Variables submitters,
                       const std::vector<Path>& spec_files)
    : step_(std::move(step)),
      bindings_(std::move(bindings)),
      variables_(std::move(submitters)),
      files_(bindings_, spec_files),
      params_in_paths_(find_params_in_paths(step_->recipe)) {
  bindings_.stand_in = "1";
}

FoundCode CodeFinder::find(const Params& params) {
  if (step_->jobs) {
    return {};
  }
  try {
    TrialCommand command = read_trial_command(*step_, params, bindings_, variables_, files_);
    FoundCode found = CodeSearch(files_, variables_, std::move(command)).run();
    // Trials get the base config as it was at the `run`, whatever has become of the file since.
    if (const auto& config = step_->recipe.config) {
      found.hashes[files_.name_of(tidied(bindings_.folder / config->file()))] = config->hash();
    }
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

}  // namespace sweepq

#include "spec/prelude.h"

#include <algorithm>
#include <array>
#include <utility>

#include <re2/re2.h>

#include "base/hash.h"
#include "base/text.h"
#include "base/workspace.h"

namespace sweepq {
namespace {

// `set -e` would also stop inside ~/.bashrc or a cluster's module scripts, which are not written
// for it. This trap is not inherited by functions, and looks away while a file is sourced.
constexpr std::string_view stop_on_failure = R"bash(sweepq_check() {
  [ "$1" = 0 ] || { echo "sweepq: $2 failed with status $1" >&2; exit "$1"; }
}
sweepq_trap() {
  [ -n "$2" ] || sweepq_check "$1" "setup ($3)"
}
trap 'sweepq_trap $? "${BASH_SOURCE-}" "$BASH_COMMAND"' ERR
)bash";

// A shell that is not interactive has no `conda activate` until it has run the tool's hook.
constexpr std::string_view hook_function = R"(sweepq_hook() {
  case ${1##*/} in
    conda) "$1" shell.bash hook ;;
    *) "$1" shell hook --shell bash ;;
  esac
}
)";

constexpr std::string_view conda_function = R"(sweepq_conda() {
  local tool hook
  for tool in "${CONDA_EXE:-conda}" "${MAMBA_EXE:-mamba}" micromamba; do
    tool=$(type -P "$tool") || continue
    hook=$(sweepq_hook "$tool") && eval "$hook" && "${tool##*/}" activate "$1" && return
  done
  [ -n "${hook+set}" ] || echo "sweepq: there is no conda, mamba or micromamba on PATH" >&2
  return 1
}
)";

// For a `setup` with `conda activate`. The hook waits for the first call, as an earlier line may
// load the module that has the tool.
constexpr std::string_view hook_at_first_call = R"bash(sweepq_first_call() {
  local program=$2 hook
  [ "${program##*/}" = "$1" ] || program=$1
  unset -f "$1"
  hook=$(sweepq_hook "$program") && eval "$hook" && "$1" "${@:3}"
}
declare -F conda >/dev/null || conda() { sweepq_first_call conda "${CONDA_EXE-}" "$@"; }
declare -F mamba >/dev/null || mamba() { sweepq_first_call mamba "${MAMBA_EXE-}" "$@"; }
declare -F micromamba >/dev/null ||
  micromamba() { sweepq_first_call micromamba "${MAMBA_EXE-}" "$@"; }
)bash";

constexpr auto builder = std::to_array<std::pair<std::string_view, std::string_view>>({
#include "build_packages.inc"
});

constexpr std::string_view activation_function = R"(sweepq_activate() {
  if [ -d "$1/conda-meta" ]; then sweepq_conda "$1"; else source "$1/bin/activate"; fi
}
)";

bool is_option(const std::string& item) {
  return item.starts_with('-');
}

/// An item such as `-r requirements.txt` is two words.
std::vector<std::string> pip_words(std::vector<std::string> items) {
  if (std::ranges::none_of(items, is_option)) {
    std::ranges::sort(items);
  }
  std::vector<std::string> words;
  for (const std::string& item : items) {
    const std::size_t end = item.find_first_of(" =");
    if (is_option(item) && end != std::string::npos && item[end] == ' ') {
      words.push_back(item.substr(0, end));
      words.emplace_back(trim(std::string_view(item).substr(end)));
    } else {
      words.push_back(item);
    }
  }
  return words;
}

bool may_name_a_file(const std::string& word) {
  return is_option(word) || word.starts_with('.') || word.find('/') != std::string::npos;
}

/// Those of build_packages.sh. All who ask for the same are given the same place.
std::vector<std::string> builder_arguments(const Packages& packages) {
  const std::vector<std::string> pip = pip_words(packages.pip);
  std::vector<std::string> conda = packages.conda;
  std::ranges::sort(conda);
  std::vector<std::string> words{packages.python_version, std::to_string(pip.size())};
  words.insert(words.end(), pip.begin(), pip.end());
  words.insert(words.end(), conda.begin(), conda.end());

  Hasher hasher;
  hasher.add(shell_join(words)).add(packages.workspace.native());  // A moved one would be broken.
  if (std::ranges::any_of(pip, may_name_a_file)) {
    hasher.add(packages.start.native());
  }
  if (!packages.image.empty()) {
    hasher.add(packages.image);
  }
  const Path place = Workspace(packages.workspace).packages() / to_hex(hasher.digest());
  words.insert(words.begin(), {place.native(), packages.start.native()});
  return words;
}

std::string checked(const std::string& lines, const std::string& what) {
  return lines + "\nsweepq_check $? " + shell_quote(what) + "\n";
}

std::string build_and_activate(const Packages& packages) {
  std::string script = "sweepq_build() (\n" + std::string(builder.front().second) + ")\n";
  script += hook_function;
  script += conda_function;
  script += activation_function;
  script += checked("sweepq_built=$(sweepq_build " + shell_join(builder_arguments(packages)) + ")",
                    "building the environment");
  return script + checked("sweepq_activate \"$sweepq_built\"", "activating the built environment");
}

/// Not if it runs the hook by itself, or sources conda.sh.
bool activates_without_hook(const std::vector<std::string>& setup) {
  static const RE2 activation(R"((conda|mamba) +activate\b)");
  static const RE2 hook(R"(\bhook\b|(conda|mamba)\.sh\b)");
  const std::string lines = join(setup, "\n");
  return RE2::PartialMatch(lines, activation) && !RE2::PartialMatch(lines, hook);
}

std::string to_script(const Prelude& prelude) {
  std::string script(stop_on_failure);
  if (activates_without_hook(prelude.setup)) {
    script += hook_function;
    script += hook_at_first_call;
  }
  for (const std::string& lines : prelude.setup) {
    script += checked(lines, "setup");
  }
  script += "trap - ERR\n";
  if (prelude.venv) {
    script += checked("source " + shell_quote((*prelude.venv / "bin/activate").native()),
                      "activating the venv");
  }
  if (prelude.conda) {
    script += hook_function;
    script += conda_function;
    script += checked("sweepq_conda " + shell_quote(*prelude.conda),
                      "activating the conda environment " + *prelude.conda);
  }
  if (prelude.packages) {
    script += build_and_activate(*prelude.packages);
  }
  for (const Path& folder : prelude.python_folders) {
    script += "export PYTHONPATH=" + shell_quote(folder.native()) + "${PYTHONPATH:+:$PYTHONPATH}\n";
  }
  return script;
}

}  // namespace

std::vector<std::string> script_after(const Prelude& prelude, const std::string& script) {
  return {"bash", "-c", to_script(prelude) + script};
}

std::vector<std::string> program_after(const Prelude& prelude,
                                       const std::vector<std::string>& words) {
  // Not as "$@", which a sourced script would take for its own arguments.
  return script_after(prelude, "exec -- " + shell_join(words));
}

}  // namespace sweepq

#include "spec/prelude.h"

#include "base/text.h"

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
constexpr std::string_view conda_function = R"(sweepq_conda() {
  local tool hook
  for tool in "${CONDA_EXE:-conda}" "${MAMBA_EXE:-mamba}" micromamba; do
    tool=$(type -P "$tool") || continue
    case ${tool##*/} in
      conda) hook=$("$tool" shell.bash hook) ;;
      *) hook=$("$tool" shell hook --shell bash) ;;
    esac && eval "$hook" && "${tool##*/}" activate "$1" && return
  done
  [ -n "${hook+set}" ] || echo "sweepq: there is no conda, mamba or micromamba on PATH" >&2
  return 1
}
)";

std::string checked(const std::string& lines, const std::string& what) {
  return lines + "\nsweepq_check $? " + shell_quote(what) + "\n";
}

std::string to_script(const Prelude& prelude) {
  std::string script(stop_on_failure);
  for (const std::string& lines : prelude.setup) {
    script += checked(lines, "setup");
  }
  script += "trap - ERR\n";
  if (prelude.venv) {
    script += checked("source " + shell_quote((*prelude.venv / "bin/activate").native()),
                      "activating the venv");
  }
  if (prelude.conda) {
    script += conda_function;
    script += checked("sweepq_conda " + shell_quote(*prelude.conda),
                      "activating the conda environment " + *prelude.conda);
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

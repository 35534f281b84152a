# shellcheck shell=bash
# Prints the folder of an environment, after building it if nobody has. It runs in a subshell of the
# trial's own, after `setup`, which may be what puts Python or conda on PATH.
#
# Arguments: PLACE START PYTHON_VERSION PIP_COUNT PIP_WORD... CONDA_PACKAGE...
set +eu
place=$1 version=$3 pip=("${@:5:$4}") conda=("${@:5+$4}")
cd "$2" || exit

# An edited requirements file or wheel gives another environment.
sum_of_files() {
  local word
  for word in "${pip[@]}"; do
    [[ ! -f ${word#--*=} ]] || cksum <"${word#--*=}"
  done | cksum
}
sum=$(sum_of_files)
place+=-${sum%% *}-$HOSTTYPE

# A venv is of no use once the Python that it links to is gone.
is_built() { [[ -d $place/conda-meta || -x $place/bin/python ]]; }

find_python() {
  local python probe='import ensurepip, platform, venv; print(platform.python_version())'
  for python in python3 python "python$(cut -d. -f1,2 <<<"$version")"; do
    [[ $(command "$python" -c "$probe" 2>/dev/null). == ${version:-3}.* ]] && type -P "$python" && return
  done
  return 1
}

make_conda_environment() {
  local tool
  [[ -z $version ]] || conda+=("python=$version")
  ((${#pip[@]} == 0)) || conda+=(pip)
  if ! tool=$(type -P "${MAMBA_EXE:-micromamba}" mamba "${CONDA_EXE:-conda}" | head -n 1) || [[ -z $tool ]]; then
    echo "there is no micromamba, mamba or conda on PATH to install ${conda[*]}"
    return 1
  fi
  "$tool" create --yes --prefix "$1" --override-channels --channel conda-forge "${conda[@]}"
}

build_in() {
  local python
  unset PYTHONPATH PYTHONHOME PIP_USER PIP_TARGET PIP_PREFIX PIP_REQUIRE_VIRTUALENV
  export PYTHONNOUSERSITE=1 PIP_DISABLE_PIP_VERSION_CHECK=1
  if ((${#conda[@]} == 0)) && python=$(find_python); then
    "$python" -m venv "$1" || return
  else
    make_conda_environment "$1" || return
  fi
  ((${#pip[@]} == 0)) || PATH=$1/bin:$PATH "$1/bin/python" -m pip install "${pip[@]}"
}

# An environment cannot be moved, so it is a link to it that appears once it is whole.
build() {
  local folder=$place.$RANDOM$RANDOM
  echo "sweepq: building the environment $place"
  rm -rf "$place" "$place".[0-9]*
  if ! build_in "$folder" </dev/null &>"$place.log"; then
    cat "$place.log"
    rm -rf "$folder"
    return 1
  fi
  ln -s "${folder##*/}" "$place"
}

if ! is_built; then
  mkdir -p "${place%/*}" && exec 9>>"$place.lock" || exit
  flock --nonblock 9 || { echo "sweepq: waiting for another trial to build $place" && flock 9; } >&2 || exit
  is_built || build >&2 || exit
fi
cd -P "$place" && pwd

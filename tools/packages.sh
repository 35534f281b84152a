# shellcheck shell=bash
# Installs what ./dev needs, from apt or from conda-forge. Sourced by ./dev, in the project's root.

conda_prefix=$PWD/build/conda
venv=$PWD/build/venv
cloud_tools=$PWD/build/clouds
frameworks=$PWD/build/frameworks

# By source and purpose. The linters' versions are fixed, since each release judges differently.
declare -A packages=(
  [apt:build]="g++ cmake ninja-build pkgconf ccache libcli11-dev libfmt-dev nlohmann-json3-dev
               rapidjson-dev libsqlite3-dev libutf8proc-dev libuv1-dev libre2-dev libxxhash-dev
               libyaml-dev libboost-dev libeigen3-dev coinor-libclp-dev zlib1g-dev gfortran npm
               libtomlplusplus-dev"
  [apt:digits]="python3 python3-sklearn"
  [apt:unit]="libgtest-dev libgmock-dev"
  [apt:e2e]="python3-venv curl git iproute2 procps util-linux fish zsh"
  [apt:browser]="chromium"
  [apt:slurm]="iproute2 munge slurm-client slurmctld slurmd"
  [apt:ssh]="iproute2 openssh-client openssh-server"
  [apt:containers]="busybox-static podman runc"
  [apt:services]="openssh-sftp-server patchelf sshfs"
  [apt:format]="python3-venv clang-format-22"
  [apt:lint]="clang-tidy-22 clang-tools-22 shellcheck"
  [apt:bench]="python3-venv parallel task-spooler"
  [apt:fuzz]="clang-22 libclang-rt-22-dev llvm-22"

  [conda:build]=$(sed -n 's/^  - //p' environment.yml)
  [conda:digits]="python=3.11 scikit-learn"
  [conda:unit]="gtest gmock"
  [conda:e2e]="python=3.11 curl git procps-ng util-linux fish zsh"
  [conda:format]="python=3.11 clang-format=22"
  [conda:lint]="clangxx=22 clang-tools=22 shellcheck"
  [conda:bench]="python=3.11 parallel" # conda-forge has no task-spooler.
  [conda:ssh]="openssh"
  [conda:browser]="python=3.11" # conda-forge has no Chromium, so those tests skip.
  [conda:slurm]="python=3.11" # conda-forge has no Slurm, so those tests skip.
  [conda:containers]="python=3.11" # Those tests skip without Debian's busybox.
  [conda:fuzz]="clangxx=22 compiler-rt=22 llvm-tools=22"
)

# Prints one source's packages for some purposes, one a line.
packages_for() {
  local purpose
  for purpose in "${@:2}"; do
    xargs -n1 <<<"${packages[$1:$purpose]}"
  done | sort -u
}

missing_from_apt() {
  local package
  for package in $(packages_for apt "$@"); do
    if [[ $package == npm ]] && has npm; then
      continue # Debian's conflicts with a Node.js from elsewhere.
    elif [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) != installed* ]]; then
      echo "$package"
    fi
  done
}

missing_from_conda() {
  packages_for conda "$@" | comm -23 - <(sort "$conda_prefix/requested.txt" 2>/dev/null)
}

# Debian 12 and Ubuntu 24.04 are new enough. The C library dates them and all of their relatives.
apt_is_recent() {
  has apt-get && dpkg --compare-versions "$(getconf GNU_LIBC_VERSION | cut -d' ' -f2)" ge 2.36
}

# Finds out without a failed sudo, which a shared machine would report to its administrators.
can_be_root() {
  ((EUID == 0)) && return
  has sudo || return
  sudo -nl apt-get &>/dev/null || [[ -t 0 && " $(id -nG) " =~ \ (sudo|admin)\  ]]
}

# Prints "apt" or "conda". Once conda is in use it stays, so that builds do not flip between them.
choose_source() {
  if [[ -n ${SWEEPQ_PACKAGES:-} ]]; then
    echo "$SWEEPQ_PACKAGES"
  elif [[ -d $conda_prefix ]] || ! apt_is_recent; then
    echo conda
  elif [[ -z $(missing_from_apt "$@") ]] || can_be_root; then
    echo apt
  else
    echo conda
  fi
}

use_apt() {
  local missing apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
  mapfile -t missing < <(missing_from_apt "$@")
  if ((${#missing[@]} > 0)); then
    if ((EUID == 0)); then
      say "Installing with apt-get: ${missing[*]}"
    else
      say "Installing with sudo apt-get: ${missing[*]}"
      apt=(sudo "${apt[@]}")
    fi
    # One broken source, of no concern to us, is enough to fail an update.
    "${apt[@]}" update || say "Going on with the package lists that there are"
    "${apt[@]}" install --yes --no-install-recommends "${missing[@]}" >/dev/null ||
      die "apt-get could not install them. (Debian 12 has clang 22 only in its security updates.)
To use conda-forge instead, set SWEEPQ_PACKAGES=conda"
  fi
  PATH=/usr/bin:$PATH # Another python3 would not see Debian's scikit-learn.
}

find_conda() {
  local candidate
  for candidate in micromamba mamba conda "${MAMBA_EXE:-}" "${CONDA_EXE:-}" \
    ~/.local/bin/micromamba; do
    command -v "$candidate" && return
  done
  die "cannot use apt here, and found no micromamba, mamba or conda. This installs micromamba in
your home folder, without root; then run ./dev again:

    bash <(curl -L https://micro.mamba.pm/install.sh)"
}

use_conda() {
  local missing conda action=install
  mapfile -t missing < <(missing_from_conda "$@")
  if ((${#missing[@]} > 0)); then
    conda=$(find_conda)
    [[ -d $conda_prefix/conda-meta ]] || action=create
    say "Installing into build/conda with ${conda##*/}: ${missing[*]}"
    "$conda" "$action" --yes --prefix "$conda_prefix" \
      --override-channels --channel conda-forge "${missing[@]}" >/dev/null
    printf '%s\n' "${missing[@]}" >>"$conda_prefix/requested.txt"
  fi
  PATH=$conda_prefix/bin:$PATH
  export CXX=$conda_prefix/bin/g++ CMAKE_PREFIX_PATH=$conda_prefix
}

# Installs what is missing for these purposes, and puts it first on PATH.
need() {
  local source
  source=$(choose_source "$@")
  case $source in
    apt) use_apt "$@" ;;
    conda) use_conda "$@" ;;
    *) die "SWEEPQ_PACKAGES is '$source'; use apt or conda" ;;
  esac

  # CMake and the venv remember where their tools were, so a change of source starts them afresh.
  mkdir -p build
  if [[ -e build/packages-from && $(<build/packages-from) != "$source" ]]; then
    rm -rf build/{release,debug,sanitize,fuzz,lint}/CMake{Cache.txt,Files} "$venv" "$cloud_tools"
  fi
  echo "$source" >build/packages-from
}

# Only root can start the tests' own Slurm, and a machine that has a real one must keep it.
need_slurm() {
  if ((EUID == 0)) && ! has sbatch; then
    need slurm
  fi
}

# The tests' containers need root too. Debian has no Apptainer, so without conda its tests skip.
need_container_engines() {
  local conda prefix=$PWD/build/apptainer
  ((EUID == 0)) || return 0
  need containers
  if [[ ! -x $prefix/bin/apptainer ]] && conda=$(find_conda 2>/dev/null); then
    say "Installing into build/apptainer with ${conda##*/}: apptainer"
    "$conda" create --yes --prefix "$prefix" --override-channels --channel conda-forge \
      apptainer=1.4.5 >/dev/null || say "That failed, so Apptainer's tests will skip"
  fi
}

# The dashboard's tests take any Chromium that is there. Ubuntu has it only as a snap.
need_browser() {
  if ! has chromium && ! has chromium-browser && ! has google-chrome &&
    [[ -e /etc/os-release ]] && grep -qx ID=debian /etc/os-release && can_be_root; then
    need browser
  fi
}

# Installs the page's libraries and linters into web/node_modules, unless they are there already.
need_page_tools() {
  if [[ ! web/node_modules/.package-lock.json -nt web/package-lock.json ]]; then
    say "Installing into web/node_modules with npm"
    npm ci --prefix web --prefer-offline --loglevel=error >/dev/null
  fi
}

# Only root can start the tests' own SSH hosts.
need_sshd() {
  if ((EUID == 0)) && [[ ! -x /usr/sbin/sshd ]]; then
    need ssh
  fi
}

# Installs tools/requirements-NAME.txt into a venv, unless it is there already. After NAME may come
# another venv than the usual one, and then options for pip.
need_python_tools() {
  local file=requirements-$1.txt prefix=${2:-$venv}
  if ! cmp --silent "tools/$file" "$prefix/$file"; then
    say "Installing into build/${prefix##*/} with pip: $(sed -n '/^$/q; /^#/!p' "tools/$file" | xargs)"
    [[ -d $prefix/conda-meta ]] || python3 -m venv "$prefix"
    "$prefix/bin/pip" install --quiet --disable-pip-version-check "${@:3}" \
      --requirement "tools/$file"
    cp "tools/$file" "$prefix/$file"
  fi
}

# `aws` and moto pin many libraries, so they get a venv of their own.
need_cloud_tools() {
  need_python_tools clouds "$cloud_tools" --no-deps --no-compile
}

# PyPI's PyTorch brings gigabytes of CUDA, so it comes from conda-forge, and the rest from PyPI.
need_frameworks() {
  local conda
  if ! conda=$(find_conda 2>/dev/null); then
    say "Found no micromamba, mamba or conda, so the tests on PyTorch and its frameworks will skip"
    return
  fi
  if ! compgen -G "$frameworks/conda-meta/pytorch-cpu-2.14.1-*" >/dev/null; then
    say "Installing into build/frameworks with ${conda##*/}: pytorch-cpu"
    rm -rf "$frameworks"
    "$conda" create --yes --prefix "$frameworks" --override-channels --channel conda-forge \
      python=3.13 pip pytorch-cpu=2.14.1 >/dev/null
  fi
  need_python_tools frameworks "$frameworks" --no-deps --root-user-action=ignore
}

# Unpacks packages of a Debian release into a folder, and installs nothing. After the two come
# options for apt-get, and the packages.
unpack_from_debian() {
  local release=$1 prefix=$2 state=$2/apt mirror package
  # shellcheck disable=SC2016 # It is apt's own placeholder.
  mirror=$(apt-get indextargets --format '$(REPO_URI)' | grep -v security | sed -n 1p)
  local apt=(apt-get -qq -o "Dir::State::Lists=$state/lists" -o "Dir::State::status=$state/status"
    -o "Dir::Cache=$state/cache" -o "Dir::Etc::SourceList=$state/list" -o Dir::Etc::SourceParts=-
    -o APT::Sandbox::User=root)
  rm -rf "$prefix"
  mkdir -p "$state"/{lists,cache/archives}/partial "$prefix"/usr/{bin,sbin,lib}
  ln -s usr/{bin,sbin,lib} "$prefix"
  : >"$state/status"
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $release main" \
    >"$state/list"
  "${apt[@]}" update && (cd "$state/cache/archives" && "${apt[@]}" "${@:3}" >/dev/null) || return
  for package in "$state"/cache/archives/*.deb; do
    dpkg --fsys-tarfile "$package" | tar -xC "$prefix" --keep-directory-symlink || return
  done
  rm -r "$state"
}

# Debian 13's Slurm needs that release's C library, so its files are pointed at the one beside them.
unpack_newer_slurm() {
  local prefix=$1 file libraries
  unpack_from_debian trixie "$prefix" install --yes --download-only --no-install-recommends \
    slurmctld slurmd slurm-client || return
  libraries=$(echo "$prefix"/usr/lib/*-linux-gnu)
  for file in "$libraries"/slurm-wlm/*.so "$prefix"/usr/sbin/slurm*-wlm \
    "$prefix"/usr/bin/{sacct,sbatch,scancel,scontrol,sinfo,squeue,srun}; do
    patchelf --force-rpath --set-rpath "$libraries/slurm-wlm:$libraries" "$file" || return
    [[ $file == *.so ]] || patchelf --set-interpreter "$libraries"/ld-linux*.so.? "$file" || return
  done
  mkdir "$prefix/programs"
  ln -s "$prefix"/usr/bin/{sacct,sbatch,scancel,scontrol,sinfo,squeue,srun} "$prefix/programs"
  for file in slurmctld slurmd slurmstepd; do
    ln -s "$prefix/usr/sbin/$file-wlm" "$prefix/programs/$file"
  done
}

# Docker's engine, a newer Slurm and a caching disk. Their tests skip but for root on Debian.
need_more_services() {
  ((EUID == 0)) && grep -qsx ID=debian /etc/os-release && [[ $(choose_source) == apt ]] || return 0
  need services
  if [[ ! -x build/docker/usr/sbin/dockerd ]]; then
    say "Unpacking into build/docker: docker.io"
    unpack_from_debian bookworm "$PWD/build/docker" download docker.io containerd runc tini ||
      say "That failed, so Docker's tests will skip"
  fi
  if [[ ! -d build/slurm-24.11/programs ]]; then
    say "Unpacking into build/slurm-24.11: slurmctld slurmd slurm-client"
    unpack_newer_slurm "$PWD/build/slurm-24.11" || say "That failed, so its tests will skip"
  fi
}

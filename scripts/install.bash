# Sourced by the scripts beside it: installing what a machine lacks.

# Where symfence looks for downloads and for a compile-only toolchain.
symfence_cache() {
  [[ ${XDG_CACHE_HOME-} == /* ]] && echo "$XDG_CACHE_HOME/symfence" || echo "$HOME/.cache/symfence"
}

say() { echo "${0##*/}: $*" >&2; }
fail() { say "$@"; exit 2; }
has() { command -v "$1" >/dev/null; }

# need PROGRAM:DEBIAN_PACKAGE...
need() {
  local pair missing=() root=()
  for pair; do
    case ${pair%%:*} in
      pip) python3 -c "import pip" 2>/dev/null ;;
      *) has "${pair%%:*}" ;;
    esac || missing+=("${pair#*:}")
  done
  ((${#missing[@]})) || return 0
  has apt-get || fail "install what Debian packages as ${missing[*]}, and run this again"
  if ((EUID != 0)); then
    has sudo || fail "as root, run: apt-get install ${missing[*]}"
    root=(sudo)
  fi
  say "installing ${missing[*]}"
  "${root[@]}" apt-get update -qq >&2
  "${root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qqy --no-install-recommends ca-certificates "${missing[@]}" >&2
}

# from_conda_forge PREFIX SPEC...
from_conda_forge() {
  local client library status=0
  say "installing ${*:2} from conda-forge"
  for client in micromamba mamba conda; do
    if has "$client"; then
      "$client" create --quiet --yes --override-channels --channel conda-forge --prefix "$@" >&2
      return
    fi
  done
  # The conda project's own solver and installer, as a Python library.
  need python3:python3 pip:python3-pip
  library=$(mktemp -d)
  PIP_ROOT_USER_ACTION=ignore python3 -m pip install --quiet --disable-pip-version-check --only-binary=:all: \
    --target "$library" 'py-rattler>=0.12,<1' >&2 &&
    PYTHONPATH=$library python3 -B "$(dirname "${BASH_SOURCE[0]}")/conda_install.py" "$@" || status=$?
  rm -r "$library"
  ((status == 0)) || fail "could not install from conda-forge; install micromamba, and run this again"
}

#!/usr/bin/env bash
# Builds the study's environment in $ENV_ROOT from the locks, checking each download's hash.
# Needs the network. RRA_PYTHON and RRA_UV name the interpreter and the uv to use.
set -euo pipefail
# shellcheck source=SCRIPTDIR/../experiments/paths.sh
. "$(dirname -- "${BASH_SOURCE[0]}")/../experiments/paths.sh"

PYTHON_VERSION={{ cookiecutter.python }}
UV_VERSION={{ cookiecutter.uv }}
RATTLER_VERSION={{ cookiecutter.rattler }}
PLATFORM={{ cookiecutter.platform }}
SETUP="$ARTIFACT_ROOT/setup"
LOCK="$SETUP/requirements-$PLATFORM.lock"
CONDA_LOCK="$SETUP/conda-$PLATFORM.lock"
TOOLS_LOCK="$SETUP/notebook-tools.lock"

fail() {
  echo "error: $*" >&2
  exit 1
}

# Sets UV: the pinned version where it can be found or installed, else any on the PATH.
need_uv() {
  local own="$CACHE_ROOT/uv-$UV_VERSION" installer
  for UV in "${RRA_UV:-}" "$own/bin/uv" uv; do
    case "$("$UV" --version 2>/dev/null)" in "uv $UV_VERSION" | "uv $UV_VERSION "*) return 0 ;; esac
  done
  echo "Installing uv $UV_VERSION in $own" >&2
  UV="$own/bin/uv"
  # pip does not read uv's settings, and uv's index may be the only one that can be reached.
  local -x PIP_EXTRA_INDEX_URL="${PIP_EXTRA_INDEX_URL:-${UV_DEFAULT_INDEX:-}}"
  for installer in python3 /usr/bin/python3; do
    if "$installer" -m pip install --quiet --upgrade --target "$own" "uv==$UV_VERSION" 2>/dev/null ||
      { "$installer" -m venv --clear "$own" >/dev/null 2>&1 &&
        "$own/bin/python" -m pip install --quiet "uv==$UV_VERSION"; }; then
      [ -x "$UV" ] && return 0
    fi
  done
  if command -v uv >/dev/null; then
    UV=uv
  elif ! curl -fsSL "https://astral.sh/uv/$UV_VERSION/install.sh" |
    UV_UNMANAGED_INSTALL="$own/bin" sh; then
    fail "uv $UV_VERSION could not be installed. Install it, and put it on the PATH."
  fi
}

find_python() {
  local candidate
  for candidate in "${RRA_PYTHON:-}" "python$PYTHON_VERSION" "/usr/bin/python$PYTHON_VERSION" \
    "${PYENV_ROOT:-${HOME:-}/.pyenv}/versions/$PYTHON_VERSION".*/bin/python python3; do
    if "$candidate" -c 'import os, sys; "%d.%d" % sys.version_info[:2] == sys.argv[1] or sys.exit(1)
print(os.path.realpath(sys.executable))' "$PYTHON_VERSION" 2>/dev/null; then
      return 0
    fi
  done
  return 1
}

# Prints the path of a Python of version $1, which uv finds or downloads.
python_from_uv() {
  "$UV" python find --system --no-project "$1" 2>/dev/null && return 0
  "$UV" python install --no-bin "$1" >&2 && "$UV" python find --system --no-project "$1"
}

# Installs packages from conda-forge: a prefix, then --lock FILE or --python VERSION.
conda_install() {
  local rattler="$CACHE_ROOT/py-rattler-$RATTLER_VERSION"
  need_uv
  "$UV" pip install --quiet --python "$tool" --target "$rattler" "py-rattler==$RATTLER_VERSION" &&
    PYTHONPATH="$rattler" "$tool" -s -B "$SETUP/conda_install.py" "$@"
}

{% if cookiecutter.installer == "uv" -%}
# uv.toml has source packages built as they were for the lock, by tools of the lock's date.
uv_install() {
  local install=("$UV" pip install --python "$python" --no-deps --find-links links.html "$@")
  cp "$SETUP/uv.toml" .
  if ! "${install[@]}" 2>&1 | tee install.log >&2; then
    grep -q 'missing an upload date' install.log || exit 1
    echo "warning: the index gives no upload dates, so any build tools are today's." >&2
    sed '/^exclude-newer = /d; /^\[exclude-newer-package\]/,/^$/d' "$SETUP/uv.toml" >uv.toml
    "${install[@]}"
  fi
  rm uv.toml
}

{% endif -%}
if environment_is_ready; then
  echo "The environment is ready in $ENV_ROOT"
  exit 0
fi
if [ -n "$(ls -A "$ENV_ROOT" 2>/dev/null)" ] && [ ! -e "$ENV_ROOT/rra-stamp" ]; then
  fail "$ENV_ROOT holds something else. Set ENV_ROOT to a new folder."
fi
here="$(uname -s | tr '[:upper:]' '[:lower:]')-$(uname -m)"
if [ "$here" != "$PLATFORM" ]; then
  echo "warning: the results were measured on $PLATFORM, and this is $here." >&2
  if grep -q '^[A-Za-z0-9]' "$LOCK" && ! grep -q "^# Also for.* $here" "$LOCK"; then
    echo "warning: the lock was not made for $here; the Dockerfile may serve." >&2
  fi
fi

mkdir -p "$CACHE_ROOT" "$ENV_ROOT"
# uv takes its settings from the project around the working folder, so that is an empty project.
work="$(mktemp -d)"
trap 'rm -rf "$work"' EXIT
cd "$work"
printf '[tool.uv.workspace]\n' >pyproject.toml
# uv does not read pip's settings, so an index that only pip.conf names is passed on.
if [ -z "${UV_DEFAULT_INDEX:-}${UV_INDEX_URL:-}" ] &&
  ! grep -qs index "${UV_CONFIG_FILE:-${XDG_CONFIG_HOME:-${HOME:-}/.config}/uv/uv.toml}" &&
  index="${PIP_INDEX_URL:-$(python3 -m pip config get global.index-url 2>/dev/null)}"; then
  export UV_DEFAULT_INDEX="$index"
fi
if ! tool="$(find_tool_python)"; then
  need_uv
  tool="$(python_from_uv 3.12)" || fail "the launchers need a Python 3.10 or newer on the PATH."
fi
: >"$ENV_ROOT/rra-stamp"
find "$ENV_ROOT/" -mindepth 1 -maxdepth 1 ! -name rra-stamp -exec rm -rf {} +

if [ -f "$CONDA_LOCK" ]; then
  conda_install "$ENV_ROOT/conda" --lock "$CONDA_LOCK"
fi
{% if cookiecutter.python_from == "conda" -%}
ln -s conda/bin "$ENV_ROOT/bin"
{%- if cookiecutter.python == "3.4" %}
ln -s conda/lib "$ENV_ROOT/lib" # this build looks for its library only beside bin
{%- endif %}
python="$ENV_ROOT/conda/bin/python"
{%- else -%}
if ! base="$(find_python)" && need_uv && ! base="$(python_from_uv "$PYTHON_VERSION" 2>uv.log)"; then
  # uv's error is shown only if it is final. Otherwise it would be blamed for any later failure.
  if ! conda_install "$ENV_ROOT/base" --python "$PYTHON_VERSION"; then
    cat uv.log >&2
    fail "Python $PYTHON_VERSION was not found. Install it, or set RRA_PYTHON to its path."
  fi
  base="$ENV_ROOT/base/bin/python"
fi
"$base" -m venv --without-pip "$ENV_ROOT"
python="$ENV_ROOT/bin/python"
{%- endif %}

export PATH="$ENV_ROOT/conda/bin:$PATH"
if grep -q '^[A-Za-z0-9]' "$LOCK"; then
  sed '/ @ git+/d' "$LOCK" >hashed.txt
  sed -n 's|^# file \(.*\)|<a href="\1">file</a>|p' "$LOCK" >links.html # from the code's own indexes
  "$tool" -I "$SETUP/from_source.py" "$LOCK" sources >from-git.txt
{%- if cookiecutter.installer == "pip" %}
  # Too old for uv. A source package may import numpy to build, so that goes first.
  grep -A1 -iE '^(numpy|cython)==' hashed.txt | grep -v '^--$' >"$ENV_ROOT/first.lock" || true
  for each in "$ENV_ROOT/first.lock" hashed.txt; do
    "$python" -m pip install --disable-pip-version-check --no-deps --require-hashes \
      ${UV_DEFAULT_INDEX:+--index-url "$UV_DEFAULT_INDEX"} --find-links links.html -r "$each"
  done
  while IFS= read -r each; do
    "$python" -m pip install --disable-pip-version-check --no-deps \
      ${UV_DEFAULT_INDEX:+--index-url "$UV_DEFAULT_INDEX"} "$each" </dev/null
  done <from-git.txt
{%- else %}
  need_uv
  hashed=(--require-hashes -r hashed.txt)
  # A build such as torch+cpu is not on the public index. It comes from pip's folders, or its maker.
  if grep -qE '^[A-Za-z0-9][^ ]*==[^ ]*[+]' "$LOCK"; then
    for each in ${PIP_FIND_LINKS:-$(python3 -m pip config get global.find-links 2>/dev/null)}; do
      [[ $each != *://* && ! -e $each ]] || hashed+=(--find-links "$each")
    done
    if grep -q '^# build ' "$LOCK" && ! "$UV" pip install --dry-run --python "$python" --no-deps \
      --find-links links.html "${hashed[@]}" >/dev/null 2>&1; then
      sed -n 's|^# build \(.*\)|<a href="\1">file</a>|p' "$LOCK" >>links.html
    fi
  fi
  uv_install "${hashed[@]}"
  if [ -s from-git.txt ]; then
    uv_install --no-sources -r from-git.txt
  fi
{%- if cookiecutter.python == "3.6" %}
  # Too old for bytecode.py. Packages hold files for other Pythons too, which will not compile.
  "$python" -m compileall -qq -j 0 "$ENV_ROOT/bin/../lib" >/dev/null 2>&1 || true
{%- else %}
  [[ ${RRA_COMPILED_LATER:-} == *lib* ]] || "$python" -I "$SETUP/bytecode.py"
{%- endif %}
{%- endif %}
fi
if [ -f "$SETUP/r.lock" ]; then
  "$tool" -I "$SETUP/from_source.py" "$SETUP/r.lock" r-sources >r-sources.txt
  # Today's compilers refuse C that those of its time accepted.
  echo 'CFLAGS += -std=gnu11 -fcommon -fpermissive' >Makevars
  export R_MAKEVARS_USER="$work/Makevars"
  while IFS= read -r each; do
    R CMD INSTALL --no-docs --library="$ENV_ROOT/conda/lib/R/library" "$each" </dev/null
  done <r-sources.txt
fi
if [ -f "$TOOLS_LOCK" ]; then
  need_uv
  "$UV" pip install --quiet --python "$tool" --target "$ENV_ROOT/tools" --require-hashes \
    -r - <"$TOOLS_LOCK"
  [[ ${RRA_COMPILED_LATER:-} == *tools* ]] || "$tool" -I "$SETUP/bytecode.py" "$ENV_ROOT/tools"
fi
ln -s "$tool" "$ENV_ROOT/tool-python"
environment_stamp >"$ENV_ROOT/rra-stamp"
echo "The environment is ready in $ENV_ROOT"

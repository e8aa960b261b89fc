# Sourced by the other scripts. Everything here prints to stderr.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/shortlist
build_folder=$root/build
cmake_options=()
# For one test, only so that a hang ends.
test_seconds=900

# install_packages PACKAGE...: installs those that are missing.
install_packages() {
  local installed package missing=() as_root=()
  installed=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n' "$@" 2>/dev/null || true)
  for package; do
    grep -qxF "installed $package" <<<"$installed" || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || as_root=(sudo)
  echo "Installing ${missing[*]}"
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq -y --no-install-recommends "${missing[@]}"
} >&2 </dev/null

# build TARGET...: installs what the build needs, and builds what is stale.
build() {
  local packages
  mapfile -t packages < <(grep -v '^#' "$root/scripts/packages.txt")
  mkdir -p "$build_folder"
  (
    flock 9
    install_packages "${packages[@]}"
    # With relative paths, every checkout shares one ccache.
    export CCACHE_BASEDIR=$root
    [[ -f $build_folder/build.ninja ]] ||
      cmake -S "$root" -B "$build_folder" -G Ninja --log-level=WARNING \
        -DCMAKE_CXX_COMPILER_LAUNCHER=ccache -DCMAKE_EXE_LINKER_FLAGS=-fuse-ld=mold "${cmake_options[@]}"
    cmake --build "$build_folder" --parallel "${SHORTLIST_JOBS:-$(nproc)}" --target "$@" |
      sed -u '/^ninja: no work to do/d; /Re-checking globbed/d'
  ) 9>"$build_folder/.lock"
} >&2 </dev/null

# python_tools: puts the packages of scripts/requirements.txt, and their Python, on the PATH.
python_tools() {
  local requirements=$root/scripts/requirements.txt venv
  venv=$cache/venv-$(sha256sum <"$requirements" | cut -c1-12)
  if [[ ! -f $venv/ready ]]; then
    install_packages python3-venv
    python3 -m venv "$venv"
    "$venv/bin/pip" install --quiet --disable-pip-version-check -r "$requirements"
    touch "$venv/ready"
  fi
  export PATH=$venv/bin:$PATH
} >&2 </dev/null

# triton_tools: prints a folder for PYTHONPATH that has Triton. PyTorch is Debian's, without CUDA.
triton_tools() {
  local requirements=$root/tests/e2e/triton_apps/requirements.txt folder
  folder=$cache/triton-$(sha256sum <"$requirements" | cut -c1-12)
  install_packages python3-torch
  if [[ ! -f $folder/ready ]]; then
    python_tools
    pip install --quiet --disable-pip-version-check --upgrade --target "$folder" -r "$requirements" >&2
    touch "$folder/ready"
  fi
  echo "$folder"
}

# run_tests CTEST_ARGUMENT...: installs what the tests need, builds everything, and runs them.
run_tests() {
  install_packages chromium dpkg-dev file git oclgrind openssl postgresql
  python_tools
  triton_tools >/dev/null
  "$root/scripts/with-driver" rusticl true
  build all
  ctest --test-dir "$build_folder" --output-on-failure --no-tests=error --parallel "$(nproc)" \
    --timeout "$test_seconds" "$@"
}

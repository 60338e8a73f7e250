# shellcheck shell=bash
# Sourced by the other scripts.
set -euo pipefail

root=$(dirname "$(dirname "$(realpath "${BASH_SOURCE[0]}")")")
build=$(realpath -m "${CARGO_TARGET_DIR:-$root/target}")
# Compilers' headers and libraries, and Python packages. They outlive `cargo clean`.
tools=${ROSEHIP_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/rosehip-tools}
keyring=/usr/share/keyrings/debian-archive-keyring.gpg
export root build tools PATH=$PATH:${CARGO_HOME:-$HOME/.cargo}/bin

say() { echo "${0##*/}: $*" >&2; }

die() {
  say "$@"
  exit 1
}

debian_mirror() {
  local mirror=${ROSEHIP_DEBIAN_MIRROR:-}
  # shellcheck disable=SC2016 # apt expands these
  [ "$mirror" ] || mirror=$(apt-get indextargets --no-release-info --format '$(RELEASE) $(REPO_URI)' |
    awk '!found && $1 ~ /^(bookworm|trixie|forky|sid|testing|(old|un)*stable)$/ && $2 ~ /debian/ { print $2; found = 1 }')
  [ "$mirror" ] || die "apt's sources name no Debian mirror; set ROSEHIP_DEBIAN_MIRROR"
  echo "${mirror%/}"
}

# Installs those of the given Debian packages that are missing.
install() {
  local package missing=()
  command -v apt-get >/dev/null || die "this needs Debian's apt, to install: $*"
  for package; do
    [ "$(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing+=("$package")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  say "installing ${missing[*]}"
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600 -o Dpkg::Use-Pty=0)
  [ "$(id -u)" = 0 ] || apt=(sudo "${apt[@]}")
  "${apt[@]}" update >&2 || say "some package lists could not be updated"
  if ! "${apt[@]}" install --simulate "${missing[@]}" &>/dev/null; then
    # Debian 12 has clang 22 in its security archive, which a minimal system may not list.
    local sources=$tools/sources.list
    mkdir -p "$tools"
    cat /etc/apt/sources.list >"$sources" 2>/dev/null || true
    echo "deb [signed-by=$keyring] $(debian_mirror)-security bookworm-security main" >>"$sources"
    apt+=(-o "Dir::Etc::sourcelist=$sources")
    "${apt[@]}" update >&2
  fi
  "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null
}

# What it takes to compile HIP with the given version of clang.
install_clang() { install g++ "clang-$1" "clang-tools-$1" "lld-$1" "llvm-$1"; }

workspace_version() { sed -n '/^version = /{s/.*"\(.*\)"/\1/p;q}' "$root/Cargo.toml"; }

# Leaves the launcher in $build/release/rosehip.
build_rosehip() {
  command -v cargo >/dev/null || die "this needs Rust 1.95 or later, which rustup installs"
  install gcc libc6-dev
  [ -e "$build/release/rosehip" ] || say "the first build takes some minutes, most of them on its last step"
  (cd "$root" && cargo build --release)
}

# python_environment NAME PACKAGE...: prints the folder of a virtual environment that has those packages.
python_environment() {
  local folder=$tools/python-$1
  shift
  if [ "$(cat "$folder/packages" 2>/dev/null)" != "$*" ]; then
    install python3-venv
    say "installing $* into $folder"
    /usr/bin/python3 -m venv --clear "$folder" && "$folder/bin/pip" install -q "$@" >&2 || return
    echo "$*" >"$folder/packages"
  fi
  echo "$folder"
}

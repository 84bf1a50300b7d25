# Sourced by ./dev: creates conda environments in the user's cache, where checkouts share them.

cache="${XDG_CACHE_HOME:-$HOME/.cache}/inferry/dev"

create_environment() {
  local description=$1 prefix=$2 tool
  for tool in micromamba mamba conda; do
    if command -v "$tool" >/dev/null; then
      "$tool" env create --yes --prefix "$prefix" --file "$description"
      return
    fi
  done
  python3 -m venv --clear "$cache/rattler"
  "$cache/rattler/bin/pip" install --quiet py-rattler==0.30.0 pyyaml
  "$cache/rattler/bin/python" "$root/tools/create_environment.py" "$description" "$prefix"
}

# Sets $prefix to the environment that file $1 describes, creating it if there is none.
ensure_environment() {
  prefix="$cache/env-$(sha256sum <"$1" | cut -c1-12)"
  [[ -e $prefix/.complete ]] && return
  mkdir -p "$cache"
  (
    flock 9
    [[ -e $prefix/.complete ]] && exit
    echo "dev: creating the environment of ${1#"$root/"} in $prefix" >&2
    rm -rf "$prefix"
    # The copy keeps the installers' temporary files out of the checkout.
    cp "$1" "$prefix.yml"
    create_environment "$prefix.yml" "$prefix" >&2 </dev/null
    touch "$prefix/.complete"
  ) 9>"$cache/lock"
}

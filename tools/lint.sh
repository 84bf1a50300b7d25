# Sourced by ./dev lint. With --fix it first applies what the formatters and ruff can fix.

mapfile -t cpp_files < <(find include src engines cli python tests bench examples -name '*.[ch]pp')
if [[ ${1:-} == --fix ]]; then
  clang-format -i "${cpp_files[@]}"
  ruff check --fix-only --quiet .
  ruff format --quiet .
fi

clang-format --dry-run --Werror "${cpp_files[@]}"
ruff format --check --quiet .
ruff check --quiet .
build release
mypy

# clang-tidy reads GCC's commands, so it must be shown GCC's standard library.
run-clang-tidy -p build/release -quiet -hide-progress -j "$(nproc)" \
  -extra-arg="--gcc-install-dir=$(dirname "$("$CXX" -print-libgcc-file-name)")" \
  -extra-arg="--sysroot=$("$CXX" -print-sysroot)" \
  -extra-arg="-isystem$environment/include" \
  -extra-arg=-DHWY_COMPILE_ONLY_STATIC -extra-arg=-Wno-error \
  "^$root/(src|engines|cli|python|tests|bench|examples)/" 2>&1 | sed '/warnings\? generated\.$/d'
echo "lint: clean"

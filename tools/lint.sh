# Sourced by ./dev lint. With --fix it first applies what the formatters and ruff can fix.

mapfile -t cpp_files < <(find include src engines cuda cli python tests bench examples \
  -name '*.[ch]pp' -o -name '*.[ch]' -o -name '*.cu')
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

# clang-tidy has no headers of its own, so it gets GCC's, and the portable form of all that
# would use GCC's intrinsics.
compiler=$(dirname "$("$CXX" -print-libgcc-file-name)")
run-clang-tidy -p build/release -quiet -hide-progress -j "$(nproc)" \
  -extra-arg="-idirafter$compiler/include" -extra-arg="-isystem$environment/include" \
  -extra-arg=-DHWY_COMPILE_ONLY_EMU128 -extra-arg=-DHWY_DISABLE_CACHE_CONTROL \
  -extra-arg=-U__SSE{,2}__ -extra-arg=-DSIMDJSON_EXPERIMENTAL_HAS_SSE2=0 \
  -extra-arg=-DSIMDJSON_IMPLEMENTATION_{WESTMERE,HASWELL,ICELAKE}=0 \
  -extra-arg=-Wno-error "^$root/(src|engines|cuda|cli|python|tests|bench|examples)/" 2>&1 |
  sed '/warnings\? generated\.$/d; /^$/d'
echo "lint: clean"

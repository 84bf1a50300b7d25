# Sourced by ./dev test --full. Runs each libFuzzer target for $FUZZ_SECONDS, two minutes by default.

ensure_environment "$root/tests/fuzz/environment.yml"
CXX="$prefix/bin/clang++" CXXFLAGS="-isystem $environment/include" \
  build fuzz picture_fuzzer config_fuzzer orientation_fuzzer onnx_fuzzer server_fuzzer

python tests/fuzz/server_seeds.py build/fuzz/corpus/server

for target in picture:formats config:configs orientation:none onnx:models server:none; do
  name=${target%:*} seeds=${INFERRY_TEST_DATA:-}/${target#*:}
  mkdir -p "build/fuzz/corpus/$name"
  [[ -n ${INFERRY_TEST_DATA:-} && -d $seeds ]] || seeds=
  "build/fuzz/bin/${name}_fuzzer" -max_total_time="${FUZZ_SECONDS:-120}" -max_len=20000 -timeout=20 \
    -artifact_prefix="build/fuzz/$name-" -verbosity=0 -print_final_stats=1 -print_funcs=0 \
    "build/fuzz/corpus/$name" ${seeds:+"$seeds"}
done

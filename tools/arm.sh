# Sourced by ./dev arm and ./dev test. Cross-compiles tests/arm, and holds it to this machine's answers.

ensure_environment "$root/tests/arm/environment.yml"
build release kernel_cases
cmake -S tests/arm -B build/arm -G Ninja --log-level=WARNING -DCMAKE_BUILD_TYPE=Release \
  -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 -DCMAKE_COMPILE_WARNING_AS_ERROR=ON \
  -DCMAKE_CXX_COMPILER="$prefix/bin/aarch64-conda-linux-gnu-g++" -DHEADERS="$environment/include"
ninja -C build/arm -j "$(nproc)" --quiet
build/release/bin/kernel_cases |
  "$prefix/bin/qemu-execve-aarch64" -L "$prefix/aarch64-conda-linux-gnu/sysroot" build/arm/bin/kernel_cases check

# libFuzzer comes only with Clang. ./dev test --full creates this beside the main environment.
name: inferry-fuzz
channels:
  - conda-forge
  - nodefaults
dependencies:
  - clangxx=22
  - compiler-rt=22

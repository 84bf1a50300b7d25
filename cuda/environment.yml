# The CUDA toolchain, which only the plug-in needs. ./dev creates it beside the main environment.
name: inferry-cuda
channels:
  - conda-forge
  - nodefaults
dependencies:
  - cuda-version=13.0
  - cuda-nvcc-tools
  - cuda-nvcc-impl
  - cuda-cudart-static
  - libnvjpeg-dev

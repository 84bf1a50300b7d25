# The development environment. ./dev creates it, and makes a new one whenever this file changes.
name: inferry
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pip
  # Toolchain. The sysroot sets the oldest glibc that the wheel runs on.
  - gxx=14
  - sysroot_linux-64=2.28
  - cmake>=3.28
  - ninja
  - ccache
  - clang-tools=22
  - patchelf
  # The C++ library.
  - onnxruntime-cpp=1.24.*=*cpu*
  - libhwy=1.4
  - dlpack=1.3
  - libjpeg-turbo=3.2
  - libpng=1.6
  - libdeflate
  - libwebp-base=1.6
  - libtiff=4.7
  - giflib=5.2
  - libavif=1.4
  - libheif
  - zlib
  - nlohmann_json=3.12
  - yaml-cpp=0.8
  - cli11=2.7
  - nanobind=2.12
  - scikit-build-core
  # Tests and references.
  - gtest=1.17
  - numpy=2.5
  - pillow=12.3.0
  - pytorch=2.13.*=cpu*
  - torchvision=0.28.*=cpu*
  - pip:
      - auditwheel==6.8.2
      - huggingface_hub==2.9.0
      - hypothesis==6.179.0
      - mypy==2.5.0
      - onnx==1.17.0  # The newest that paddle2onnx takes.
      - onnxruntime==1.32.0
      - onnxscript==0.7.2
      - opencv-python-headless==5.1.0.95
      - openvino==2026.5.1
      - paddle2onnx==2.1.0
      - paddlepaddle==3.3.1
      - pillow==12.3.0  # Here too, so that no other package can upgrade it.
      - pillow-avif-plugin==1.6.0
      - pillow-heif==1.8.1
      - pytest==9.2.0
      - ruff==0.17.8
      - scikit-image==0.26.0
      - timm==1.0.32
      - transformers==5.27.1

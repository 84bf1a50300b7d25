# Compiler settings and output folders for every target.

include(GNUInstallDirs)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

# A fused multiply-add rounds once where the libraries that we match round twice.
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -ffp-contract=off)

# The kernels work on one or two blocks of 16 bytes: SSE2, SSE4, AVX2 and NEON.
set(kernel_targets
  "HWY_DISABLED_TARGETS=(~(HWY_SSE2|HWY_SSE4|HWY_AVX2|HWY_NEON_WITHOUT_AES|HWY_EMU128|HWY_SCALAR))")

if(INFERRY_SANITIZERS)
  add_compile_options(-fsanitize=${INFERRY_SANITIZERS} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${INFERRY_SANITIZERS})
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
endif()

if(SKBUILD)
  # A wheel must load on systems whose libstdc++ is older than the compiler's.
  add_link_options(-static-libstdc++ LINKER:--exclude-libs,ALL)
  set(CMAKE_INSTALL_LIBDIR inferry/lib)
  set(CMAKE_INSTALL_BINDIR inferry/bin)
endif()

# Installs a library or program, which finds the others by `way` from its own folder.
function(inferry_install target way)
  # Otherwise CMake pads the built file's path with empty entries, which mean the working folder.
  set_target_properties(${target} PROPERTIES
    INSTALL_RPATH "$ORIGIN/${way};$ORIGIN/${way}/inferry;$ORIGIN/../lib"
    INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON)
  if(NOT CMAKE_CROSSCOMPILING)
    set(dependencies RUNTIME_DEPENDENCY_SET bundled)
  endif()
  install(TARGETS ${target} ${ARGN} ${dependencies} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endfunction()

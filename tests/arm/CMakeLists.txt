# The core and the kernels for aarch64. It needs no library for Arm: Highway is used as headers, and
# the decoders of files are left out.
cmake_minimum_required(VERSION 3.28)
project(inferry_arm LANGUAGES CXX)

set(root ${PROJECT_SOURCE_DIR}/../..)
include(${root}/cmake/Options.cmake)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${root}/src/core/*.cpp ${root}/src/preprocess/*.cpp)
foreach(name array_decoder decoder orientation pixel_kernels pixel_view yuv_decoder)
  list(APPEND sources ${root}/src/image/${name}.cpp)
endforeach()
add_executable(kernel_cases kernel_cases.cpp no_files.cpp ${sources} ${root}/src/tasks/heads/kernels.cpp)
target_include_directories(kernel_cases PRIVATE ${root}/include ${root}/src ..)
target_include_directories(kernel_cases SYSTEM PRIVATE ${HEADERS})
target_compile_definitions(kernel_cases PRIVATE
  HWY_HEADER_ONLY HWY_COMPILE_ONLY_STATIC ${kernel_targets} INFERRY_VERSION="arm")
target_link_libraries(kernel_cases PRIVATE dl pthread)
target_link_options(kernel_cases PRIVATE -static-libstdc++ -static-libgcc)
target_compile_options(kernel_cases PRIVATE -Wno-psabi)

# The CUDA plug-in. It links no library of NVIDIA's but the static runtime, so it loads anywhere and
# can say what is missing.
set(INFERRY_CUDA_TOOLKIT "" CACHE PATH "A CUDA 13 toolkit with nvJPEG; empty for no CUDA plug-in")
if(DEFINED ENV{INFERRY_CUDA_TOOLKIT})
  set_property(CACHE INFERRY_CUDA_TOOLKIT PROPERTY VALUE "$ENV{INFERRY_CUDA_TOOLKIT}")
endif()
if(NOT INFERRY_CUDA_TOOLKIT OR INFERRY_SANITIZERS)
  return()
endif()

file(GLOB target_folders ${INFERRY_CUDA_TOOLKIT}/targets/*)
set(in_toolkit PATHS ${INFERRY_CUDA_TOOLKIT} ${target_folders} NO_DEFAULT_PATH NO_CACHE REQUIRED)
find_program(nvcc nvcc PATH_SUFFIXES bin ${in_toolkit})
find_path(cuda_include nvjpeg.h PATH_SUFFIXES include ${in_toolkit})
find_library(cuda_runtime cudart_static PATH_SUFFIXES lib lib64 ${in_toolkit})
find_package(Threads REQUIRED)

# One file needs nvcc, which does not warrant CMake's slow search for a CUDA compiler. No multiply and
# add may fuse unless the source says so.
add_custom_command(
  OUTPUT launch.o
  COMMAND ${CMAKE_CXX_COMPILER_LAUNCHER} ${nvcc} -ccbin ${CMAKE_CXX_COMPILER} -std=c++20 -O3
          --expt-relaxed-constexpr -fmad=false -Xcompiler=-fPIC,-fvisibility=hidden
          $<$<BOOL:${CMAKE_COMPILE_WARNING_AS_ERROR}>:-Werror=all-warnings>
          --gpu-architecture=compute_75 --gpu-code=sm_75,sm_80,sm_86,sm_89,sm_90,compute_75
          -I${PROJECT_SOURCE_DIR}/include -I${PROJECT_SOURCE_DIR}/src -MD -MF launch.d
          -c ${CMAKE_CURRENT_SOURCE_DIR}/launch.cu -o launch.o
  DEPENDS launch.cu
  DEPFILE launch.d
  COMMAND_EXPAND_LISTS VERBATIM)

add_library(inferry_cuda MODULE context.cpp driver.cpp jpegs.cpp launch.o)
target_include_directories(inferry_cuda PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_include_directories(inferry_cuda SYSTEM PRIVATE ${cuda_include})
target_link_libraries(inferry_cuda PRIVATE inferry ${cuda_runtime} Threads::Threads ${CMAKE_DL_LIBS} rt)
# PyTorch and ONNX Runtime bring CUDA runtimes of their own.
target_link_options(inferry_cuda PRIVATE LINKER:--exclude-libs,ALL LINKER:--no-undefined)
inferry_install(inferry_cuda .)

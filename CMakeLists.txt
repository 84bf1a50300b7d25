cmake_minimum_required(VERSION 3.28)
project(inferry VERSION 0.1.0 LANGUAGES CXX)

option(INFERRY_PYTHON "Build the Python package" OFF)
option(INFERRY_SERVER "Build the server, a library that is loaded on demand" ON)
option(INFERRY_TESTS "Build the tests and benchmarks" OFF)
option(INFERRY_FUZZERS "Build the libFuzzer targets, which need Clang" OFF)
set(INFERRY_SANITIZERS "" CACHE STRING "The value for -fsanitize")

include(cmake/Options.cmake)

add_subdirectory(src)
add_subdirectory(src/serve)
add_subdirectory(engines)
add_subdirectory(cli)
if(INFERRY_PYTHON)
  add_subdirectory(python)
endif()
if(INFERRY_TESTS)
  enable_testing()
  include(GoogleTest)
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()

if(INFERRY_TESTS OR INFERRY_FUZZERS)
  add_subdirectory(tests/fuzz)
endif()

if(NOT SKBUILD)
  # libinferry's dependencies are all private, so its targets are the whole package.
  export(EXPORT inferry NAMESPACE inferry:: FILE inferryConfig.cmake)
  install(EXPORT inferry NAMESPACE inferry:: FILE inferryConfig.cmake
          DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/inferry)
  install(DIRECTORY include/inferry TYPE INCLUDE)
endif()

# Further arguments are sources that the library does not export.
function(add_fuzzer name)
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/src/)
  add_executable(${name}_fuzzer ${name}_fuzzer.cpp ${ARGN})
  target_include_directories(${name}_fuzzer PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${name}_fuzzer PRIVATE inferry)
  target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
  # Without Clang they are still listed, so that the linter sees them.
  if(NOT INFERRY_FUZZERS)
    set_target_properties(${name}_fuzzer PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
endfunction()

add_fuzzer(picture)
add_fuzzer(config)
add_fuzzer(orientation image/orientation.cpp)
add_fuzzer(onnx runtime/onnx_outline.cpp )

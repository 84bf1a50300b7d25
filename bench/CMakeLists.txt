find_package(JPEG REQUIRED)

# The Python benchmarks load this, so that C++ is timed in the same run as the peers.
add_library(benchmarks MODULE EXCLUDE_FROM_ALL pictures.cpp layer.cpp)
target_link_libraries(benchmarks PRIVATE inferry JPEG::JPEG ${CMAKE_DL_LIBS})
target_include_directories(benchmarks PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/engines)
target_include_directories(benchmarks SYSTEM PRIVATE ${ONNXRUNTIME_INCLUDE_DIR} ${OPENVINO_INCLUDE_DIR})

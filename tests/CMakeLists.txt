find_package(GTest REQUIRED)
find_package(hwy REQUIRED)
find_package(dlpack REQUIRED)
find_package(JPEG REQUIRED)

file(GLOB test_sources CONFIGURE_DEPENDS cpp/*.cpp)
add_executable(inferry_tests EXCLUDE_FROM_ALL ${test_sources})
target_link_libraries(inferry_tests PRIVATE inferry GTest::gtest_main hwy::hwy dlpack::dlpack JPEG::JPEG)
target_include_directories(inferry_tests PRIVATE .)
set_source_files_properties(cpp/kernel_test.cpp PROPERTIES COMPILE_DEFINITIONS ${kernel_targets})
# The order of right-to-left text is held to FriBidi's.
find_library(FRIBIDI_LIBRARY fribidi REQUIRED)
target_sources(inferry_tests PRIVATE ../src/draw/text/directions.cpp)
target_include_directories(inferry_tests PRIVATE ../src)
target_link_libraries(inferry_tests PRIVATE inferry_harfbuzz ${FRIBIDI_LIBRARY})
add_subdirectory(simulated)
target_link_libraries(inferry_tests PRIVATE simulated_gpu)
set_source_files_properties(cpp/gpu_test.cpp PROPERTIES
  COMPILE_DEFINITIONS SIMULATED_GPU_FOLDER="${CMAKE_CURRENT_BINARY_DIR}/simulated")
if(INFERRY_SANITIZERS)
  # OpenVINO loads a library with RTLD_DEEPBIND, which the sanitizers forbid.
  set(filter TEST_FILTER -*openvino*)
endif()
gtest_discover_tests(inferry_tests DISCOVERY_MODE PRE_TEST ${filter} PROPERTIES TIMEOUT 600)

# What the Python tests load.
add_library(inferry_engine_outdated MODULE EXCLUDE_FROM_ALL plugins/outdated_engine.cpp)
target_link_libraries(inferry_engine_outdated PRIVATE inferry)
set_target_properties(inferry_engine_outdated PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/plugins)

add_library(test_operator_onnxruntime MODULE EXCLUDE_FROM_ALL plugins/operator_onnxruntime.cpp)
target_include_directories(test_operator_onnxruntime SYSTEM PRIVATE ${ONNXRUNTIME_INCLUDE_DIR})

file(GLOB openvino_library ${OPENVINO_INCLUDE_DIR}/../libs/libopenvino.so*)
add_library(test_operator_openvino MODULE EXCLUDE_FROM_ALL plugins/operator_openvino.cpp)
target_include_directories(test_operator_openvino SYSTEM PRIVATE ${OPENVINO_INCLUDE_DIR})
target_compile_definitions(test_operator_openvino PRIVATE IMPLEMENT_OPENVINO_EXTENSION_API)
target_link_libraries(test_operator_openvino PRIVATE ${openvino_library})

add_executable(classify EXCLUDE_FROM_ALL ../examples/classify/main.cpp)
target_link_libraries(classify PRIVATE inferry::inferry)

# What tests/arm is held to.
add_executable(kernel_cases EXCLUDE_FROM_ALL arm/kernel_cases.cpp ../src/tasks/heads/kernels.cpp)
target_include_directories(kernel_cases PRIVATE . ../src)
target_compile_definitions(kernel_cases PRIVATE ${kernel_targets})
target_link_libraries(kernel_cases PRIVATE inferry hwy::hwy)

add_custom_target(cpp_tests DEPENDS inferry_tests inferry_text inferry_engine_onnxruntime inferry_engine_openvino)
if(INFERRY_SERVER)
  add_dependencies(cpp_tests inferry_cli inferry_serve)
endif()
add_custom_target(test_helpers DEPENDS inferry_engine_outdated test_operator_onnxruntime test_operator_openvino simulated_onnxruntime classify)

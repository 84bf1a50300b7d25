# Stand-ins for the CUDA plug-in and for onnxruntime-gpu, which need no CUDA.
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_library(simulated_gpu SHARED EXCLUDE_FROM_ALL gpu.cpp grid.cpp)
target_include_directories(simulated_gpu PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(simulated_gpu PUBLIC inferry)
file(CREATE_LINK libsimulated_gpu.so ${CMAKE_CURRENT_BINARY_DIR}/libinferry_cuda.so SYMBOLIC)

add_library(simulated_onnxruntime MODULE EXCLUDE_FROM_ALL onnxruntime_gpu.cpp)
target_include_directories(simulated_onnxruntime SYSTEM PRIVATE ${ONNXRUNTIME_INCLUDE_DIR})
target_link_libraries(simulated_onnxruntime PRIVATE simulated_gpu ${CMAKE_DL_LIBS})

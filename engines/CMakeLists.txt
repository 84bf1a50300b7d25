# Each plug-in needs only its engine's headers: the engine's library is found at run time.
find_package(Threads REQUIRED)

function(add_engine name include_dir)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
  add_library(inferry_engine_${name} MODULE ${sources})
  target_include_directories(inferry_engine_${name} PRIVATE . ${PROJECT_SOURCE_DIR}/src)
  target_include_directories(inferry_engine_${name} SYSTEM PRIVATE ${include_dir})
  target_link_libraries(inferry_engine_${name} PRIVATE inferry Threads::Threads ${CMAKE_DL_LIBS})
  if(NOT INFERRY_SANITIZERS)
    target_link_options(inferry_engine_${name} PRIVATE LINKER:--no-undefined)
  endif()
  inferry_install(inferry_engine_${name} .)
endfunction()

if(INFERRY_ONNXRUNTIME)
  find_path(ONNXRUNTIME_INCLUDE_DIR onnxruntime_cxx_api.h REQUIRED
    PATH_SUFFIXES onnxruntime onnxruntime/core/session)
  # Two engines run on ONNX Runtime, and share ort/.
  file(GLOB ort_sources CONFIGURE_DEPENDS ort/*.cpp)
  add_library(inferry_ort OBJECT ${ort_sources})
  target_include_directories(inferry_ort PRIVATE . ${PROJECT_SOURCE_DIR}/src)
  target_include_directories(inferry_ort SYSTEM PRIVATE ${ONNXRUNTIME_INCLUDE_DIR})
  target_compile_definitions(inferry_ort PUBLIC ORT_API_MANUAL_INIT)
  target_link_libraries(inferry_ort PRIVATE inferry)
  foreach(name onnxruntime tensorrt)
    add_engine(${name} ${ONNXRUNTIME_INCLUDE_DIR})
    target_link_libraries(inferry_engine_${name} PRIVATE inferry_ort)
  endforeach()
endif()

if(INFERRY_OPENVINO)
  # OpenVINO's Python package holds its C headers and its library.
  find_package(Python 3.12 COMPONENTS Interpreter)
  # pip keeps a build's packages outside site-packages. Importing this one would start its telemetry.
  execute_process(
    COMMAND ${Python_EXECUTABLE} -c "import importlib.util as u; print(u.find_spec('openvino').origin)"
    OUTPUT_VARIABLE openvino_module ERROR_QUIET)
  cmake_path(GET openvino_module PARENT_PATH openvino_package)
  find_path(OPENVINO_INCLUDE_DIR openvino/c/openvino.h REQUIRED HINTS ${openvino_package}/include)
  add_engine(openvino ${OPENVINO_INCLUDE_DIR})
endif()

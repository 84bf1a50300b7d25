# libinferry holds only the loader, so that programs that do not serve pay nothing for it.
target_sources(inferry PRIVATE loader.cpp)
if(NOT INFERRY_SERVER)
  return()
endif()

find_package(OpenSSL REQUIRED)
find_package(ZLIB REQUIRED)
find_package(libdeflate REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(protobuf CONFIG REQUIRED)
find_package(simdjson REQUIRED)
find_library(NGHTTP2_LIBRARY nghttp2 REQUIRED)
find_library(PROMETHEUS_LIBRARY prometheus-cpp-core REQUIRED)

# Its time goes to system calls, so -O3 would only lengthen the build.
string(REPLACE -O3 -O2 CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

# The page's files and the OpenAPI description become string literals.
file(GLOB assets CONFIGURE_DEPENDS page/* http/openapi.json)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${assets})
foreach(asset IN LISTS assets)
  cmake_path(GET asset FILENAME name)
  file(READ ${asset} text)
  file(CONFIGURE OUTPUT ${name}.inc CONTENT "R\"asset(@text@)asset\"\n" @ONLY)
endforeach()

add_library(inferry_protocol OBJECT)
protobuf_generate(TARGET inferry_protocol PROTOS inference.proto management.proto)
target_link_libraries(inferry_protocol PUBLIC protobuf::libprotobuf)
target_include_directories(inferry_protocol SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_compile_options(inferry_protocol PRIVATE -w -O1)

# All but the sockets, which is what the fuzzers run.
file(GLOB sources CONFIGURE_DEPENDS *.cpp grpc/*.cpp http/*.cpp models/*.cpp)
list(FILTER sources EXCLUDE REGEX "/(loader|server).cpp$")
add_library(inferry_service STATIC ${sources} ../core/error.cpp ../core/words.cpp)
target_include_directories(inferry_service PUBLIC ..)
target_include_directories(inferry_service SYSTEM PUBLIC ${BOOST_INCLUDE_DIR})
target_link_libraries(inferry_service PUBLIC inferry PRIVATE
  inferry_protocol OpenSSL::Crypto ZLIB::ZLIB libdeflate::libdeflate_shared
  nlohmann_json::nlohmann_json simdjson::simdjson ${NGHTTP2_LIBRARY} ${PROMETHEUS_LIBRARY})

add_library(inferry_serve MODULE server.cpp net/network.cpp)
target_link_libraries(inferry_serve PRIVATE inferry_service OpenSSL::SSL)
target_link_options(inferry_serve PRIVATE LINKER:--as-needed LINKER:--exclude-libs,ALL)
inferry_install(inferry_serve .)

if(INFERRY_SANITIZERS)
  # Protobuf's headers lay their objects out differently under a sanitizer; its library does not.
  target_compile_options(inferry_protocol PUBLIC -U__SANITIZE_ADDRESS__ -U__SANITIZE_THREAD__)
  target_compile_options(inferry_serve PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)
endif()

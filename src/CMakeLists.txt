find_package(Threads REQUIRED)
find_package(hwy REQUIRED)
find_package(dlpack REQUIRED)
find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)
find_package(libdeflate REQUIRED)
find_package(TIFF MODULE REQUIRED)
find_package(GIF REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(yaml-cpp REQUIRED)
find_path(BOOST_INCLUDE_DIR boost/version.hpp REQUIRED)
find_library(WEBP_LIBRARY webp REQUIRED)
find_library(WEBP_DEMUX_LIBRARY webpdemux REQUIRED)
# These two are loaded at run time, so only their headers are needed.
find_path(AVIF_INCLUDE_DIR avif/avif.h REQUIRED)
find_path(HEIF_INCLUDE_DIR libheif/heif.h REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX /draw/text/[^/]*$)
list(FILTER sources EXCLUDE REGEX /src/serve/)
add_library(inferry SHARED ${sources})
add_library(inferry::inferry ALIAS inferry)
target_compile_features(inferry PUBLIC cxx_std_20)
target_include_directories(inferry
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>
  PRIVATE .)
target_include_directories(inferry SYSTEM PRIVATE ${AVIF_INCLUDE_DIR} ${HEIF_INCLUDE_DIR} ${BOOST_INCLUDE_DIR})
target_link_libraries(inferry PRIVATE
  Threads::Threads ${CMAKE_DL_LIBS} hwy::hwy dlpack::dlpack JPEG::JPEG PNG::PNG
  libdeflate::libdeflate_shared TIFF::TIFF GIF::GIF ${WEBP_LIBRARY} ${WEBP_DEMUX_LIBRARY}
  nlohmann_json::nlohmann_json yaml-cpp::yaml-cpp)
target_compile_definitions(inferry PRIVATE INFERRY_VERSION="${PROJECT_VERSION}" ${kernel_targets})
inferry_install(inferry . EXPORT inferry)

add_subdirectory(draw/text)

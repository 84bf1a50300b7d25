find_package(Python 3.12 REQUIRED COMPONENTS Interpreter Development.Module Development.SABIModule)
set(nanobind_ROOT ${Python_SITEARCH}/nanobind/cmake)
find_package(nanobind CONFIG REQUIRED)
find_package(dlpack REQUIRED)

file(GLOB native_sources CONFIGURE_DEPENDS native/*.cpp)
nanobind_add_module(_native STABLE_ABI NB_STATIC NB_SUPPRESS_WARNINGS NOMINSIZE ${native_sources})
# nanobind's own sources are not written for our warnings.
target_compile_options(nanobind-static-abi3 PRIVATE -w)
target_link_libraries(_native PRIVATE inferry_commands dlpack::dlpack)
set_target_properties(_native PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/inferry
  INSTALL_RPATH $ORIGIN/lib)

if(SKBUILD)
  install(TARGETS _native DESTINATION inferry)
  return()
endif()

# The build folder holds an importable package, whose Python files are links to the sources.
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/inferry)
file(GLOB package_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} inferry/*.py* inferry/*.typed)
foreach(file IN LISTS package_files)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${file} ${CMAKE_CURRENT_BINARY_DIR}/${file} SYMBOLIC)
endforeach()
file(GENERATE OUTPUT bin/inferry
  CONTENT "#!/bin/sh\nexec '${Python_EXECUTABLE}' -P -m inferry \"$@\"\n"
  FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)

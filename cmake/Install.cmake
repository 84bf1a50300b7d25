# The C and C++ package. libinferry's dependencies are all private, so its targets are the whole of it.

include(CMakePackageConfigHelpers)
write_basic_package_version_file(inferryConfigVersion.cmake COMPATIBILITY SameMinorVersion)
export(EXPORT inferry NAMESPACE inferry:: FILE inferryConfig.cmake)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/inferry)
install(EXPORT inferry NAMESPACE inferry:: FILE inferryConfig.cmake DESTINATION ${package_folder})
install(FILES ${PROJECT_BINARY_DIR}/inferryConfigVersion.cmake DESTINATION ${package_folder})
install(DIRECTORY include/inferry TYPE INCLUDE)
install(FILES LICENSE NOTICE TYPE DOC)

if(NOT CMAKE_CROSSCOMPILING)
  # Libraries that are not the system's come along, so that the package can be moved.
  install(RUNTIME_DEPENDENCY_SET bundled DESTINATION ${CMAKE_INSTALL_LIBDIR}/inferry
          PRE_EXCLUDE_REGEXES ^ld- "^lib(c|m|dl|rt|pthread|util)\\.so"
          POST_EXCLUDE_REGEXES "^(/usr)?/lib")
endif()

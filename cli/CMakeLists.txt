find_package(Threads REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

# Both the native binary and the Python module link this.
file(GLOB commands CONFIGURE_DEPENDS *.cpp)
list(FILTER commands EXCLUDE REGEX /main.cpp$)
add_library(inferry_commands STATIC ${commands})
target_include_directories(inferry_commands PUBLIC .)
target_link_libraries(inferry_commands PUBLIC inferry PRIVATE Threads::Threads CLI11::CLI11 nlohmann_json::nlohmann_json)

add_executable(inferry_cli main.cpp)
target_link_libraries(inferry_cli PRIVATE inferry_commands)
set_target_properties(inferry_cli PROPERTIES OUTPUT_NAME inferry)
file(RELATIVE_PATH to_libraries /${CMAKE_INSTALL_BINDIR} /${CMAKE_INSTALL_LIBDIR})
inferry_install(inferry_cli ${to_libraries})

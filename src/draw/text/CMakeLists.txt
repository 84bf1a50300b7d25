# Text is a plug-in, so that only a process that draws loads these libraries. HarfBuzz's archive
# spares it GLib, which the shared library brings along.
find_path(HARFBUZZ_INCLUDE_DIR hb-raster.h PATH_SUFFIXES harfbuzz REQUIRED)
find_library(HARFBUZZ_LIBRARY libharfbuzz.a REQUIRED)
find_library(HARFBUZZ_RASTER_LIBRARY libharfbuzz-raster.a REQUIRED)
find_library(GRAPHITE_LIBRARY graphite2 REQUIRED)
find_library(FREETYPE_LIBRARY freetype REQUIRED)

add_library(inferry_harfbuzz INTERFACE)
target_include_directories(inferry_harfbuzz SYSTEM INTERFACE ${HARFBUZZ_INCLUDE_DIR})
target_link_libraries(inferry_harfbuzz INTERFACE ${HARFBUZZ_RASTER_LIBRARY} ${HARFBUZZ_LIBRARY}
  ${GRAPHITE_LIBRARY} ${FREETYPE_LIBRARY} ${PNG_LIBRARIES})

add_library(inferry_text MODULE directions.cpp fonts.cpp render.cpp runs.cpp)
target_include_directories(inferry_text PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(inferry_text PRIVATE inferry inferry_harfbuzz ${CMAKE_DL_LIBS})
# Another HarfBuzz in the process, such as Pillow's, must not stand in for parts of this one.
target_link_options(inferry_text PRIVATE LINKER:--exclude-libs,ALL LINKER:--gc-sections)

# Containers seldom have a font, so one goes beside the plug-in.
find_file(LABEL_FONT DejaVuSans.ttf PATH_SUFFIXES fonts share/fonts/truetype/dejavu REQUIRED)
file(COPY ${LABEL_FONT} DESTINATION ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/inferry_fonts)
install(FILES ${LABEL_FONT} DESTINATION ${CMAKE_INSTALL_LIBDIR}/inferry_fonts)
inferry_install(inferry_text .)

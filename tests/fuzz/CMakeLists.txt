add_executable(forepanel_fuzz main.cpp mutation.cpp use.cpp)
target_link_libraries(forepanel_fuzz PRIVATE forepanel)
forepanel_warnings(forepanel_fuzz)
target_compile_options(forepanel_fuzz PRIVATE -O1)

file(GLOB stored CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tests/saved/*/*.fpl)
add_test(NAME altered_saved_files COMMAND forepanel_fuzz 0 100 ${stored})

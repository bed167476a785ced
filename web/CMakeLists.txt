# The page. `site/` in the build folder is all that a web server needs.

set(site ${PROJECT_BINARY_DIR}/site)
file(MAKE_DIRECTORY ${site})

# Eigen 3.4 has no WebAssembly packets, but Emscripten translates its SSE ones.
set_source_files_properties(${PROJECT_SOURCE_DIR}/src/models/neural/matrix.cpp
  TARGET_DIRECTORY forepanel PROPERTIES COMPILE_OPTIONS -msse2 SKIP_PRECOMPILE_HEADERS ON)
# One `omp simd` loop has no WebAssembly form.
set_source_files_properties(${PROJECT_SOURCE_DIR}/src/models/boost/features.cpp
  TARGET_DIRECTORY forepanel PROPERTIES COMPILE_OPTIONS -Wno-pass-failed)

add_executable(forepanel_web binding.cpp)
target_link_libraries(forepanel_web PRIVATE forepanel embind)
forepanel_warnings(forepanel_web)
set_target_properties(forepanel_web PROPERTIES OUTPUT_NAME core RUNTIME_OUTPUT_DIRECTORY ${site})
# Without dynamic execution the page's security policy can forbid eval.
target_link_options(forepanel_web PRIVATE
  --no-entry -sEXPORT_ES6 -sENVIRONMENT=worker -sFILESYSTEM=0 -sDYNAMIC_EXECUTION=0 -sWASM_BIGINT
  -sALLOW_MEMORY_GROWTH -sSTACK_SIZE=1MB)

file(GLOB pages CONFIGURE_DEPENDS *.html *.css *.js)
foreach(page IN LISTS pages ITEMS ../examples/routes.csv)
  configure_file(${page} ${site} COPYONLY)
endforeach()
configure_file(../python/forepanel/report/templates/style.css ${site}/report.css COPYONLY)

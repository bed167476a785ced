find_package(nanobind CONFIG REQUIRED)

# Built for the baseline processor, so that the check for a newer one can run anywhere.
file(GLOB_RECURSE binding_sources CONFIGURE_DEPENDS *.cpp)
nanobind_add_module(_core NB_STATIC NB_SUPPRESS_WARNINGS ${binding_sources})
target_include_directories(_core PRIVATE .)
target_link_libraries(_core PRIVATE forepanel)
target_compile_definitions(_core PRIVATE FOREPANEL_VERSION="${PROJECT_VERSION}"
                           $<$<STREQUAL:${FOREPANEL_X86_ARCH},x86-64-v3>:FOREPANEL_NEEDS_V3>)
forepanel_warnings(_core)
forepanel_precompile(_core support.hpp)

if(SKBUILD)
  install(TARGETS _core LIBRARY DESTINATION forepanel)
else()
  set(FOREPANEL_PACKAGE_DIR ${PROJECT_SOURCE_DIR}/python/forepanel CACHE PATH
      "The copy of the Python package that gets a development build's extension")
  set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${FOREPANEL_PACKAGE_DIR})
endif()

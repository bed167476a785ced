find_package(GTest QUIET)
if(NOT GTest_FOUND)
  include(FetchContent)
  set(INSTALL_GTEST OFF)
  FetchContent_Declare(googletest SYSTEM
    URL https://github.com/google/googletest/archive/refs/tags/v1.15.2.tar.gz)
  FetchContent_MakeAvailable(googletest)
endif()

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS *.cpp)
add_executable(forepanel_tests ${test_sources})
target_include_directories(forepanel_tests PRIVATE . ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(forepanel_tests
  PRIVATE forepanel Eigen3::Eigen Boost::headers GTest::gtest_main)
forepanel_warnings(forepanel_tests)
forepanel_speed(forepanel_tests)
forepanel_precompile(forepanel_tests <gtest/gtest.h>)
if(NOT MSVC)
  target_compile_options(forepanel_tests PRIVATE -O1)  # Compiles twice as fast as -O3.
endif()

include(GoogleTest)
gtest_discover_tests(forepanel_tests DISCOVERY_MODE PRE_TEST)

# Here so that the linters know how it is compiled; scripts/check_install.sh builds it.
add_executable(forecast_routes EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/examples/cpp/forecast_routes.cpp)
target_link_libraries(forecast_routes PRIVATE forepanel)

# All public headers in one file, so that two parts cannot give one name two meanings.
file(GLOB_RECURSE headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/*.hpp)
list(TRANSFORM headers REPLACE "(.+)" "#include \"\\1\"\n")
string(JOIN "" includes ${headers})
file(GENERATE OUTPUT all_headers.cpp CONTENT "${includes}")
target_sources(forepanel_tests PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/all_headers.cpp)

# The model that docs/architecture.md adds.
set(new_model ${PROJECT_SOURCE_DIR}/examples/new_model)
target_sources(forepanel_tests PRIVATE ${new_model}/src/models/local/smoothed_level.cpp)
target_include_directories(forepanel_tests PRIVATE ${new_model}/include)

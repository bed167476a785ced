cmake_minimum_required(VERSION 3.25)
project(forepanel VERSION 0.1.0 LANGUAGES CXX)

option(FOREPANEL_PYTHON "Build the Python extension" OFF)
option(FOREPANEL_TESTS "Build the C++ tests and benchmarks" OFF)
option(FOREPANEL_WERROR "Treat warnings as errors" OFF)
option(FOREPANEL_CUDA "Build the cuda back end, with nvcc" OFF)
option(FOREPANEL_ROCM "Build the rocm back end, with hipcc" OFF)
set(FOREPANEL_SANITIZE "" CACHE STRING "Sanitizers of every target: address,undefined or thread")
set(FOREPANEL_X86_ARCH "x86-64-v3" CACHE STRING "The -march of x86-64 builds")

if(SKBUILD)
  set(FOREPANEL_PYTHON ON)
endif()
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
if(NOT EMSCRIPTEN)
  set(CMAKE_POSITION_INDEPENDENT_CODE ON)
endif()

include(cmake/dependencies.cmake)
include(cmake/flags.cmake)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
if(EMSCRIPTEN)  # The page in web/ needs only the models.
  list(FILTER sources INCLUDE REGEX "/src/(core|panel|models)/")
  list(FILTER sources EXCLUDE REGEX "/lightgbm_text\\.cpp$")  # Its libc++ reads no floats.
endif()
add_library(forepanel STATIC ${sources})
add_library(forepanel::forepanel ALIAS forepanel)
target_compile_features(forepanel PUBLIC cxx_std_20)
target_include_directories(forepanel
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>
  PRIVATE src)
# Eigen and Boost stay out of the public headers, so users of the installed library need neither.
target_link_libraries(forepanel
  PUBLIC Threads::Threads
  PRIVATE $<BUILD_INTERFACE:Eigen3::Eigen> $<BUILD_INTERFACE:Boost::headers>)
forepanel_warnings(forepanel)
forepanel_speed(forepanel)
forepanel_precompile(forepanel <forepanel/core/archive.hpp> <forepanel/panel/model.hpp>)
include(cmake/gpu.cmake)

if(FOREPANEL_PYTHON)
  add_subdirectory(bindings)
endif()
if(FOREPANEL_TESTS)
  enable_testing()
  add_subdirectory(tests/cpp)
  if(UNIX)
    add_subdirectory(tests/fuzz)
  endif()
endif()
if(EMSCRIPTEN)
  add_subdirectory(web)
elseif(NOT SKBUILD)
  include(cmake/install.cmake)
endif()

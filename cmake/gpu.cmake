# The cuda and rocm back ends: one source file, which nvcc or hipcc compiles.

set(backends_dir ${PROJECT_SOURCE_DIR}/src/models/neural/backends)

# Only this file asks which are built, so an option does not recompile the library.
function(forepanel_announce option)
  set_property(SOURCE ${backends_dir}/backend.cpp APPEND PROPERTY COMPILE_DEFINITIONS ${option})
  set_property(SOURCE ${backends_dir}/backend.cpp PROPERTY SKIP_PRECOMPILE_HEADERS ON)
endfunction()

if(FOREPANEL_CUDA)
  if(CMAKE_VERSION VERSION_LESS 3.26)
    message(FATAL_ERROR "The cuda back end needs CMake 3.26 or newer: pip install cmake")
  endif()
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    set(CMAKE_CUDA_ARCHITECTURES all-major)
  endif()
  enable_language(CUDA)
  find_package(CUDAToolkit 12 REQUIRED)
  # Apart from the library, whose flags are for the C++ compiler.
  add_library(forepanel_cuda OBJECT ${backends_dir}/gpu.cu)
  target_include_directories(forepanel_cuda PRIVATE include src)
  target_compile_features(forepanel_cuda PRIVATE cuda_std_20)
  target_compile_options(forepanel_cuda PRIVATE $<$<BOOL:${FOREPANEL_WERROR}>:-Werror=all-warnings>)
  set_target_properties(forepanel_cuda PROPERTIES CUDA_VISIBILITY_PRESET hidden)
  target_sources(forepanel PRIVATE $<TARGET_OBJECTS:forepanel_cuda>)
  # The static runtime looks for the driver when first used, so the build also runs without one.
  # Its include path would recompile every file.
  target_link_libraries(forepanel PRIVATE $<LINK_ONLY:CUDA::cudart_static>)
  forepanel_announce(FOREPANEL_CUDA)
endif()

if(FOREPANEL_ROCM)
  set(FOREPANEL_ROCM_ARCHITECTURES "gfx906;gfx908;gfx90a;gfx1030" CACHE STRING
      "The AMD GPUs to compile for")
  # CMake's own HIP language does not find Debian's layout.
  find_program(FOREPANEL_HIPCC hipcc HINTS ENV ROCM_PATH /opt/rocm PATH_SUFFIXES bin REQUIRED)
  find_library(FOREPANEL_HIP_LIBRARY amdhip64 HINTS ENV ROCM_PATH /opt/rocm PATH_SUFFIXES lib REQUIRED)
  list(TRANSFORM FOREPANEL_ROCM_ARCHITECTURES PREPEND --offload-arch= OUTPUT_VARIABLE rocm_targets)
  add_custom_command(OUTPUT rocm.o
    COMMAND ${CMAKE_COMMAND} -E env HIP_PLATFORM=amd ${FOREPANEL_HIPCC} ${rocm_targets}
            -std=c++20 -O3 -fPIC -fvisibility=hidden -Wall -MD -MF rocm.d
            -I${PROJECT_SOURCE_DIR}/include -I${PROJECT_SOURCE_DIR}/src
            -c ${backends_dir}/gpu.cu -o rocm.o
    DEPENDS ${backends_dir}/gpu.cu
    DEPFILE rocm.d
    VERBATIM)
  target_sources(forepanel PRIVATE ${PROJECT_BINARY_DIR}/rocm.o)
  target_link_libraries(forepanel PRIVATE ${FOREPANEL_HIP_LIBRARY})
  forepanel_announce(FOREPANEL_ROCM)
endif()

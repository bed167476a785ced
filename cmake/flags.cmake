if(CMAKE_CXX_COMPILER_ID STREQUAL "MSVC")
  message(FATAL_ERROR "forepanel needs GCC or clang. In Visual Studio, configure with -T ClangCL.")
endif()

# A finding stops the program. The library's assertions see overruns inside a vector's capacity.
if(FOREPANEL_SANITIZE)
  set(CMAKE_CXX_FLAGS_RELEASE "-O1 -g1 -DNDEBUG -D_GLIBCXX_ASSERTIONS")
  add_compile_options(-fsanitize=${FOREPANEL_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${FOREPANEL_SANITIZE})
endif()

if(EMSCRIPTEN)
  set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
  add_compile_options(-msimd128 -fwasm-exceptions)
  add_link_options(-msimd128 -fwasm-exceptions)
endif()

function(forepanel_warnings target)
  if(NOT MSVC)
    target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow -Wno-missing-field-initializers
                           $<$<BOOL:${FOREPANEL_WERROR}>:-Werror>)
    # GCC 12 raises these falsely inside the standard library (GCC bugs 105329 and 80635).
    target_compile_options(${target} PRIVATE
      $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict -Wno-maybe-uninitialized>)
    # `omp simd` is a hint, which clang need not report when it declines.
    target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:Clang,AppleClang>:-Wno-pass-failed>)
  endif()
endfunction()

# No -ffast-math: NaN carries meaning here.
function(forepanel_speed target)
  target_compile_definitions(${target} PRIVATE EIGEN_DONT_PARALLELIZE)
  set(flags -fno-math-errno -fno-trapping-math -fopenmp-simd)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64" AND NOT EMSCRIPTEN)
    list(APPEND flags -march=${FOREPANEL_X86_ARCH})
  endif()
  if(MSVC)
    list(TRANSFORM flags PREPEND /clang:)
  endif()
  target_compile_options(${target} PRIVATE ${flags})
endfunction()

# Shortens cold builds. Left out where tools read the compile commands: clang-tidy cannot read GCC's.
function(forepanel_precompile target)
  if(NOT CMAKE_EXPORT_COMPILE_COMMANDS)
    target_precompile_headers(${target} PRIVATE <algorithm> <chrono> <cmath> <filesystem> <functional>
      <map> <memory> <mutex> <numeric> <optional> <span> <string> <unordered_map> <variant> <vector>
      ${ARGN})
  endif()
endfunction()

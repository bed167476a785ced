if(EMSCRIPTEN)
  # One thread: a static page cannot send the headers that shared memory needs.
  add_library(Threads::Threads INTERFACE IMPORTED)
  # Eigen and Boost are only headers, so the host's serve, whatever its pointer size.
  set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE BOTH)
else()
  find_package(Threads REQUIRED)
endif()

if(FOREPANEL_PYTHON)
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
else()
  find_package(Python QUIET COMPONENTS Interpreter)
endif()

# pip supplies Eigen, Boost and nanobind as packages on the interpreter's path.
if(Python_Interpreter_FOUND)
  execute_process(
    COMMAND "${Python_EXECUTABLE}" -c
      "import sys, pathlib; print(*(pathlib.Path(p).as_posix() for p in sys.path if p), sep=';', end='')"
    OUTPUT_VARIABLE python_path)
  foreach(folder IN LISTS python_path)
    list(APPEND CMAKE_PREFIX_PATH "${folder}/cmeel.prefix" "${folder}/nanobind")
  endforeach()
endif()

find_package(Eigen3 CONFIG REQUIRED)
find_package(Boost 1.74 CONFIG REQUIRED)

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module OPTIONAL_COMPONENTS Development.Embed)
if(Python_Development.Embed_FOUND)
  add_executable(sanitized_python EXCLUDE_FROM_ALL python.cpp)
  target_link_libraries(sanitized_python PRIVATE Python::Python)
  set_target_properties(sanitized_python PROPERTIES ENABLE_EXPORTS ON)
  if(FOREPANEL_SANITIZE)  # The run-time wraps `__cxa_throw`, and looks for it as the program starts.
    target_link_options(sanitized_python PRIVATE LINKER:--no-as-needed)
  endif()
endif()

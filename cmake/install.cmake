include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/forepanel)
install(TARGETS forepanel EXPORT forepanel-targets COMPONENT library)
install(DIRECTORY include/ TYPE INCLUDE COMPONENT library)
install(EXPORT forepanel-targets NAMESPACE forepanel:: DESTINATION ${package_dir} COMPONENT library)
write_basic_package_version_file(forepanel-config-version.cmake COMPATIBILITY SameMinorVersion)
configure_file(cmake/forepanel-config.cmake.in forepanel-config.cmake @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/forepanel-config.cmake
              ${PROJECT_BINARY_DIR}/forepanel-config-version.cmake
        DESTINATION ${package_dir} COMPONENT library)

include(CMakePackageConfigHelpers)

# The library, for CMake and pkg-config. Both find it wherever the prefix is moved.
set(package ${CMAKE_INSTALL_LIBDIR}/cmake/Shortlist)
install(TARGETS shortlist_client EXPORT ShortlistTargets)
install(DIRECTORY client/include/ TYPE INCLUDE)
install(EXPORT ShortlistTargets NAMESPACE Shortlist:: DESTINATION ${package})
write_basic_package_version_file(ShortlistConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/ShortlistConfig.cmake ${PROJECT_BINARY_DIR}/ShortlistConfigVersion.cmake
  DESTINATION ${package})
file(RELATIVE_PATH headers_from_libraries
  ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/shortlist.pc.in shortlist.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/shortlist.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
if(NOT SHORTLIST_PROGRAMS)
  return()
endif()

# The programs find each other, and ../share/shortlist, from their own folder.
install(TARGETS shortlist shortlistd shortlist-worker DESTINATION bin)
install(FILES model/shipped.model DESTINATION share/shortlist)
install(DIRECTORY datasets/timings proto/shortlist/v1 DESTINATION share/shortlist)
install(PROGRAMS scripts/collect.sbatch DESTINATION share/shortlist)
install(FILES server/shortlistd.service DESTINATION lib/systemd/system)
install(FILES server/shortlist.sysusers DESTINATION lib/sysusers.d RENAME shortlist.conf)
install(FILES client/cli/shells/bash DESTINATION share/bash-completion/completions RENAME shortlist)
install(FILES client/cli/shells/zsh DESTINATION share/zsh/vendor-completions RENAME _shortlist)
install(FILES client/cli/shells/fish
  DESTINATION share/fish/vendor_completions.d RENAME shortlist.fish)
install(FILES README.md LICENSE DESTINATION share/doc/shortlist)
install(DIRECTORY docs DESTINATION share/doc/shortlist)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_NAME shortlist)
set(CPACK_PACKAGE_FILE_NAME shortlist)
set(CPACK_PACKAGE_CONTACT "The Shortlist project")
set(CPACK_STRIP_FILES ON)
set(CPACK_PRE_BUILD_SCRIPTS ${PROJECT_SOURCE_DIR}/cmake/Bundle.cmake)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "A daemon, a command line, and a library for C and C++.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "ocl-icd-opencl-dev, pocl-opencl-icd | opencl-icd")
include(CPack)

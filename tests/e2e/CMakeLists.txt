file(GLOB files CONFIGURE_DEPENDS test_*.py)
foreach(file IN LISTS files)
  cmake_path(GET file STEM name)
  add_test(NAME e2e.${name} COMMAND python3 -m pytest -q -p no:cacheprovider ${file})
  set_tests_properties(e2e.${name} PROPERTIES
    ENVIRONMENT "SHORTLIST_BIN=${PROJECT_BINARY_DIR}/bin;PYTHONDONTWRITEBYTECODE=1")
endforeach()
# The longest tests start first.
set_tests_properties(e2e.test_install e2e.test_recovery PROPERTIES COST 200)

# They are loaded into programs that have no sanitizer too.
foreach(shim full_disk shared_disk_shim)
  add_library(${shim} MODULE ${shim}.cpp)
  target_compile_options(${shim} PRIVATE -fno-sanitize=all)
  target_link_options(${shim} PRIVATE -fno-sanitize=all)
  target_link_libraries(${shim} PRIVATE shortlist_settings)
  set_target_properties(${shim} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
endforeach()

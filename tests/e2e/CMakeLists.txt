file(GLOB files CONFIGURE_DEPENDS test_*.py)
foreach(file IN LISTS files)
  cmake_path(GET file STEM name)
  add_test(NAME e2e.${name} COMMAND python3 -m pytest -q -p no:cacheprovider ${file})
  set_tests_properties(e2e.${name} PROPERTIES
    ENVIRONMENT "SHORTLIST_BIN=${PROJECT_BINARY_DIR}/bin;PYTHONDONTWRITEBYTECODE=1")
endforeach()
# The longest tests start first.
set_tests_properties(e2e.test_install e2e.test_recovery PROPERTIES COST 200)

# It is loaded into programs that have no sanitizer too.
add_library(full_disk MODULE full_disk.cpp)
target_compile_options(full_disk PRIVATE -fno-sanitize=all)
target_link_options(full_disk PRIVATE -fno-sanitize=all)
target_link_libraries(full_disk PRIVATE shortlist_settings)
set_target_properties(full_disk PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

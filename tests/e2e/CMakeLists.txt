file(GLOB files CONFIGURE_DEPENDS test_*.py)
foreach(file IN LISTS files)
  cmake_path(GET file STEM name)
  add_test(NAME e2e.${name} COMMAND python3 -m pytest -q -p no:cacheprovider ${file})
  set_tests_properties(e2e.${name} PROPERTIES
    TIMEOUT 900
    ENVIRONMENT "SHORTLIST_BIN=${PROJECT_BINARY_DIR}/bin;PYTHONDONTWRITEBYTECODE=1")
endforeach()

shortlist_test(datasets_test FOLDERS store formats
  LIBRARIES shortlist_datasets nlohmann_json::nlohmann_json SQLite3::SQLite3 ZLIB::ZLIB)
target_compile_definitions(datasets_test PRIVATE
  C_COMPILER="${CMAKE_C_COMPILER}" CXX_COMPILER="${CMAKE_CXX_COMPILER}")
add_subdirectory(corpus)

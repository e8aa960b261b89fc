add_executable(check_corpus main.cpp)
target_compile_options(check_corpus PRIVATE -O0)
target_link_libraries(check_corpus PRIVATE shortlist_settings shortlist_worker CLI11::CLI11)
set_target_properties(check_corpus PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

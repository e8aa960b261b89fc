add_executable(check_corpus main.cpp)
target_compile_options(check_corpus PRIVATE -O0)
target_link_libraries(check_corpus PRIVATE shortlist_settings shortlist_worker CLI11::CLI11)
set_target_properties(check_corpus PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

shortlist_test(cuda_corpus_test FOLDERS cuda LIBRARIES shortlist_cuda nlohmann_json::nlohmann_json)

# Each OpenCL kernel's small problem, under Oclgrind with a GPU's limits. See tests/kernels/library.
file(GLOB fields CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/datasets/corpus/*/problems.json)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${fields})
foreach(field IN LISTS fields)
  file(READ ${field} problems)
  cmake_path(GET field PARENT_PATH folder)
  file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${folder} ${folder}/*/kernel.cl)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH kernel)
    string(JSON problem GET ${problems} ${kernel} check)
    add_test(NAME corpus.${kernel}
      COMMAND oclgrind --local-mem-size 49152 --max-wgsize 1024 --build-options -cl-opt-disable
              --data-races --uniform-writes --max-errors 3
              $<TARGET_FILE:check_corpus> ${folder}/${kernel}/spec.toml --problem ${problem})
    set_tests_properties(corpus.${kernel} PROPERTIES
      ENVIRONMENT_MODIFICATION ASAN_OPTIONS=string_append::malloc_context_size=2
      FAIL_REGULAR_EXPRESSION "Entity:;data race;divergence;OCLGRIND FATAL")
  endforeach()
endforeach()

shortlist_test(library_test FOLDERS . LIBRARIES shortlist_worker OpenCL::OpenCL)

# oclgrind_test(NAME FILTER OPTION...)
# PoCL hides races and stray reads. Oclgrind reports them, but leaves the exit status alone.
# Its optimiser makes integers wider than it can interpret.
function(oclgrind_test name filter)
  add_test(NAME oclgrind.${name}
    COMMAND oclgrind --build-options -cl-opt-disable --data-races --uniform-writes --max-errors 3
            ${ARGN} $<TARGET_FILE:library_test> --gtest_filter=${filter}
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(oclgrind.${name} PROPERTIES
    # Under AddressSanitizer, whole stacks of its many allocations would take most of the time.
    ENVIRONMENT_MODIFICATION ASAN_OPTIONS=string_append::malloc_context_size=2
    FAIL_REGULAR_EXPRESSION "Entity:;data race;divergence;OCLGRIND FATAL;0 tests")
endfunction()

foreach(kernel gemm gemm_batched gemv reduce scan transpose conv2d nbody fft)
  oclgrind_test(${kernel} Library.${kernel})
endforeach()
# The emulation needs local memory of its own, and is slow.
oclgrind_test(tensor_cores TensorGemm.* --local-mem-size 131072)
set_tests_properties(oclgrind.tensor_cores PROPERTIES ENVIRONMENT SHORTLIST_TEST_CONFIGS=2)
# The longest tests start first.
set_tests_properties(oclgrind.gemm PROPERTIES COST 200)

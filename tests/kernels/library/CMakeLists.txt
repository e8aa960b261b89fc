shortlist_test(library_test FOLDERS . LIBRARIES shortlist_worker OpenCL::OpenCL)

# PoCL hides races and stray reads. Oclgrind reports them, but leaves the exit status alone.
# Its optimiser makes integers wider than it can interpret.
foreach(kernel gemm gemm_batched gemv reduce scan transpose conv2d nbody fft)
  add_test(NAME oclgrind.${kernel}
    COMMAND oclgrind --build-options -cl-opt-disable --data-races --uniform-writes --max-errors 3
            $<TARGET_FILE:library_test> --gtest_filter=Library.${kernel})
  set_tests_properties(oclgrind.${kernel} PROPERTIES
    # Under AddressSanitizer, whole stacks of its many allocations would take most of the time.
    ENVIRONMENT_MODIFICATION ASAN_OPTIONS=string_append::malloc_context_size=2
    FAIL_REGULAR_EXPRESSION "Entity:;data race;divergence;OCLGRIND FATAL;0 tests")
endforeach()
# The longest tests start first.
set_tests_properties(oclgrind.gemm PROPERTIES COST 200)

shortlist_test(kernels_test FOLDERS expression spec space analysis
  LIBRARIES shortlist_analysis Threads::Threads)
add_subdirectory(library)
add_subdirectory(cuda)

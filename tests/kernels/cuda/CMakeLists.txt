shortlist_test(cuda_test FOLDERS . LIBRARIES shortlist_cuda ${CMAKE_DL_LIBS})
add_dependencies(cuda_test cuda_stand_in)

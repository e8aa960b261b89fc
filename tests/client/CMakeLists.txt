shortlist_test(client_test FOLDERS transport core opencl cuda c LIBRARIES shortlist_client_parts)
add_dependencies(client_test cuda_stand_in)

shortlist_test(server_test FOLDERS storage devices measure jobs LIBRARIES shortlist_server)
shortlist_test(worker_test FOLDERS worker LIBRARIES shortlist_worker)
add_dependencies(worker_test cuda_stand_in)

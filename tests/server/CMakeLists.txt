shortlist_test(server_test FOLDERS storage devices measure jobs LIBRARIES shortlist_server)

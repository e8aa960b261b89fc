shortlist_test(server_test FOLDERS storage devices jobs LIBRARIES shortlist_server)

shortlist_test(client_test FOLDERS opencl c LIBRARIES shortlist_client_parts)

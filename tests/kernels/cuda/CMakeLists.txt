shortlist_test(cuda_test FOLDERS . LIBRARIES shortlist_cuda fmt::fmt)

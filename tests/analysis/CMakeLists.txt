shortlist_test(analysis_test shortlist_analysis Threads::Threads)

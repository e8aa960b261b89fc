shortlist_test(model_test FOLDERS features cost_model search training LIBRARIES shortlist_model)

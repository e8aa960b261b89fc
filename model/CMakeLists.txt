shortlist_proto(shortlist_model_file ROOT ${PROJECT_SOURCE_DIR} FILES model/cost_model/model_file.proto)
target_link_libraries(shortlist_model_file PUBLIC shortlist_records)

shortlist_library(shortlist_model features cost_model gp search training)
target_link_libraries(shortlist_model
  PUBLIC shortlist_kernels shortlist_analysis
  PRIVATE shortlist_model_file ${XGBOOST_LIBRARY} Eigen3::Eigen OpenMP::OpenMP_CXX ZLIB::ZLIB)

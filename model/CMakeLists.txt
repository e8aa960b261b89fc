shortlist_proto(shortlist_model_file ROOT ${PROJECT_SOURCE_DIR} FILES model/file.proto)
target_link_libraries(shortlist_model_file PUBLIC shortlist_records)

shortlist_library(shortlist_model . search learning)
target_link_libraries(shortlist_model
  PUBLIC shortlist_kernels shortlist_analysis
  PRIVATE shortlist_model_file ${XGBOOST_LIBRARY} Eigen3::Eigen OpenMP::OpenMP_CXX ZLIB::ZLIB)

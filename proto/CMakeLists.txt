# The records that the modules share. They need no gRPC.
shortlist_proto(shortlist_records ROOT ${CMAKE_CURRENT_SOURCE_DIR} FILES
  shortlist/v1/calls.proto
  shortlist/v1/choice.proto
  shortlist/v1/device.proto
  shortlist/v1/model.proto
  shortlist/v1/spec.proto
  shortlist/v1/trial.proto)

shortlist_proto(shortlist_service GRPC ROOT ${CMAKE_CURRENT_SOURCE_DIR} FILES
  shortlist/v1/service.proto)
target_link_libraries(shortlist_service PUBLIC shortlist_records gRPC::grpc++)

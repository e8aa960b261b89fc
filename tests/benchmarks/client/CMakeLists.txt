shortlist_proto(benchmark_health GRPC ROOT ${CMAKE_CURRENT_SOURCE_DIR} FILES health.proto)
target_link_libraries(benchmark_health PUBLIC gRPC::grpc++)

add_executable(client_benchmark main.cpp)
target_link_libraries(client_benchmark PRIVATE
  shortlist_settings shortlist_client_parts benchmark_health)

add_executable(cuda_client_benchmark cuda.cpp)
target_link_libraries(cuda_client_benchmark PRIVATE shortlist_settings shortlist_client_parts)

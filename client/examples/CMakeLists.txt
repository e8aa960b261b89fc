foreach(example gemm smooth)
  add_executable(example_${example} ${example}.cpp)
  target_link_libraries(example_${example} PRIVATE shortlist_settings Shortlist::client)
endforeach()

add_executable(model_benchmark corpus.cpp main.cpp replays.cpp)
target_link_libraries(model_benchmark PRIVATE shortlist_settings shortlist_server)

# The stores, and timings in and out of files.
shortlist_library(shortlist_datasets store postgres formats)
target_link_libraries(shortlist_datasets
  PUBLIC shortlist_kernels
  PRIVATE shortlist_cuda nlohmann_json::nlohmann_json PostgreSQL::PostgreSQL SQLite3::SQLite3 Threads::Threads
          EXPAT::EXPAT ZLIB::ZLIB)

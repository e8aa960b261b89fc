file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(shortlist ${sources})
target_link_libraries(shortlist PRIVATE
  shortlist_settings shortlist_connection shortlist_analysis shortlist_datasets
  CLI11::CLI11 nlohmann_json::nlohmann_json)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(shortlist ${sources})
target_link_libraries(shortlist PRIVATE
  shortlist_settings shortlist_connection shortlist_analysis shortlist_datasets
  CLI11::CLI11 nlohmann_json::nlohmann_json)

find_path(CHART_JS_FOLDER chart.min.js PATHS /usr/share/javascript/chart.js)
if(NOT CHART_JS_FOLDER)
  message(WARNING "Reports will have no charts. Set CHART_JS_FOLDER to Chart.js 3's dist folder.")
  set(CHART_JS_FOLDER ${SHORTLIST_GENERATED})
  file(CONFIGURE OUTPUT ${CHART_JS_FOLDER}/chart.min.js CONTENT "")
endif()
shortlist_embed(shortlist shortlist::cli::chart_files ${CHART_JS_FOLDER} chart.min.js)
shortlist_embed(shortlist shortlist::cli::report_files ${CMAKE_CURRENT_SOURCE_DIR}/report
  page.html page.js)
shortlist_embed(shortlist shortlist::cli::shell_files ${CMAKE_CURRENT_SOURCE_DIR}/shells
  bash fish zsh)

# The Python package. In a build tree, `python` is a folder for PYTHONPATH.
find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
set(package ${PROJECT_BINARY_DIR}/python/shortlist)

file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
add_library(shortlist_python MODULE ${sources})
set_target_properties(shortlist_python PROPERTIES
  OUTPUT_NAME _native
  PREFIX ""
  SUFFIX .abi3.so
  LIBRARY_OUTPUT_DIRECTORY ${package}
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/native/exports.map)
target_include_directories(shortlist_python SYSTEM PRIVATE ${Python3_INCLUDE_DIRS})
# The stable ABI, so that one build serves Python 3.10 and all that follow.
target_compile_definitions(shortlist_python PRIVATE Py_LIMITED_API=0x030A0000)
target_link_options(shortlist_python PRIVATE
  LINKER:--as-needed
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/native/exports.map)
target_link_libraries(shortlist_python PRIVATE
  shortlist_settings shortlist_client_parts)

file(MAKE_DIRECTORY ${package}/_bundle)
file(CREATE_LINK ${PROJECT_BINARY_DIR}/bin ${package}/_bundle/bin SYMBOLIC)
file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/shortlist shortlist/*)
list(REMOVE_ITEM entries __pycache__)
foreach(entry IN LISTS entries)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/shortlist/${entry} ${package}/${entry} SYMBOLIC)
endforeach()

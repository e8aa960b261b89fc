# CPack runs this before it packs. It makes the archive run from any folder on a node with only an
# OpenCL driver, by adding the libraries that it needs and their licences. The wheel's build runs it
# too, and gives it the folder `top` and the library `client`.
cmake_policy(VERSION 3.25)
if(CPACK_GENERATOR STREQUAL "TXZ")
  set(top ${CPACK_TEMPORARY_DIRECTORY})
  file(GLOB_RECURSE client ${top}/lib*/libshortlist.so.0)
  # The programs load it at run time.
  set(loaded ${CPACK_SHORTLIST_LIBPQ})
elseif(DEFINED CPACK_GENERATOR)
  return()
endif()

set(private ${top}/lib/shortlist)
file(GLOB programs ${top}/bin/*)
# The C and C++ runtimes stay the node's own, since its OpenCL driver is built against them.
file(GET_RUNTIME_DEPENDENCIES RESOLVED_DEPENDENCIES_VAR libraries
  EXECUTABLES ${programs} LIBRARIES ${client} ${loaded}
  PRE_EXCLUDE_REGEXES "^ld-" "^lib(c|m|dl|rt|pthread|resolv|gcc_s|stdc\\+\\+)\\.so")

function(look_in_private_folder file)
  cmake_path(GET file PARENT_PATH folder)
  file(RELATIVE_PATH way ${folder} ${private})
  execute_process(COMMAND patchelf --set-rpath "$ORIGIN/${way}" ${file} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

file(MAKE_DIRECTORY ${private} ${top}/share/doc/shortlist/licences)
foreach(library IN LISTS libraries loaded)
  cmake_path(GET library FILENAME name)
  file(REAL_PATH ${library} real)
  file(COPY_FILE ${real} ${private}/${name})
  look_in_private_folder(${private}/${name})
  execute_process(COMMAND dpkg-query -S */${name} OUTPUT_VARIABLE owner COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCH "^[^:]+" owner "${owner}")
  file(COPY_FILE /usr/share/doc/${owner}/copyright ${top}/share/doc/shortlist/licences/${owner})
endforeach()
foreach(file IN LISTS programs client)
  look_in_private_folder(${file})
endforeach()

file(GLOB bundled ${private}/*)
execute_process(
  COMMAND python3 ${CMAKE_CURRENT_LIST_DIR}/symbol_versions.py ${programs} ${client} ${bundled}
  OUTPUT_VARIABLE too_new COMMAND_ERROR_IS_FATAL ANY)
if(too_new)
  message(WARNING "This package will not start on RHEL 9:\n${too_new}")
endif()

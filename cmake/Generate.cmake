set(SHORTLIST_GENERATED ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${SHORTLIST_GENERATED})

# shortlist_proto(NAME ROOT folder FILES a.proto... [GRPC]): a library of the generated code.
function(shortlist_proto name)
  cmake_parse_arguments(arg "GRPC" "ROOT" "FILES" ${ARGN})
  add_library(${name} STATIC)
  foreach(file IN LISTS arg_FILES)
    string(REGEX REPLACE "\\.proto$" "" stem ${SHORTLIST_GENERATED}/${file})
    set(outputs ${stem}.pb.cc ${stem}.pb.h)
    set(plugin)
    if(arg_GRPC)
      list(APPEND outputs ${stem}.grpc.pb.cc ${stem}.grpc.pb.h)
      set(plugin --grpc_out=${SHORTLIST_GENERATED}
                 --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>)
    endif()
    add_custom_command(
      OUTPUT ${outputs}
      COMMAND protobuf::protoc -I${PROJECT_SOURCE_DIR}/proto -I${arg_ROOT}
              --cpp_out=${SHORTLIST_GENERATED} ${plugin} ${arg_ROOT}/${file}
      DEPENDS ${arg_ROOT}/${file})
    target_sources(${name} PRIVATE ${outputs})
  endforeach()
  target_include_directories(${name} SYSTEM PUBLIC ${SHORTLIST_GENERATED})
  target_link_libraries(${name} PUBLIC protobuf::libprotobuf)
endfunction()

# shortlist_embed(TARGET FUNCTION ROOT FILE...): defines FUNCTION, which returns an
# std::map<std::string_view, std::string_view> from each file's path under ROOT to its text.
function(shortlist_embed target function root)
  set(entries)
  foreach(file IN LISTS ARGN)
    file(READ ${root}/${file} text)
    string(APPEND entries "  {\"${file}\", R\"embedded(${text})embedded\"},\n")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${root}/${file})
  endforeach()
  string(REGEX MATCH "^(.*)::([a-z_]+)$" matched ${function})
  set(scope ${CMAKE_MATCH_1})
  set(name ${CMAKE_MATCH_2})
  configure_file(${PROJECT_SOURCE_DIR}/cmake/embedded.cpp.in ${SHORTLIST_GENERATED}/${name}.cpp @ONLY)
  target_sources(${target} PRIVATE ${SHORTLIST_GENERATED}/${name}.cpp)
endfunction()

# althing_protobuf(NAME FILE...)
# Makes a library from .proto files in or below the calling directory. Include
# "DIR/NAME.pb.h" for DIR/NAME.proto. The installed package has this too.
function(althing_protobuf target)
  set(generated "${CMAKE_CURRENT_BINARY_DIR}/${target}.generated")
  file(MAKE_DIRECTORY "${generated}")
  list(TRANSFORM ARGN REPLACE "(.+)\\.proto$" "${generated}/\\1.pb.cc"
       OUTPUT_VARIABLE sources)
  list(TRANSFORM sources REPLACE "cc$" h OUTPUT_VARIABLE headers)
  add_custom_command(
    OUTPUT ${sources} ${headers}
    COMMAND protobuf::protoc "--cpp_out=${generated}" ${ARGN}
    DEPENDS ${ARGN}
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
  add_library(${target} STATIC ${sources})
  target_compile_features(${target} PUBLIC cxx_std_20)
  # Generated code is not held to a project's warnings.
  target_include_directories(${target} SYSTEM PUBLIC "${generated}")
  target_link_libraries(${target} PUBLIC protobuf::libprotobuf)
endfunction()

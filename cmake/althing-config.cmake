include("${CMAKE_CURRENT_LIST_DIR}/dependencies.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/targets.cmake")

# Only a project that asks for this component needs gRPC.
if("etcd" IN_LIST althing_FIND_COMPONENTS)
  if(EXISTS "${CMAKE_CURRENT_LIST_DIR}/etcd-targets.cmake")
    include("${CMAKE_CURRENT_LIST_DIR}/grpc.cmake")
    include("${CMAKE_CURRENT_LIST_DIR}/etcd-targets.cmake")
  else()
    set(althing_FOUND FALSE)
    set(althing_NOT_FOUND_MESSAGE "it was built with ALTHING_ETCD=OFF")
  endif()
endif()

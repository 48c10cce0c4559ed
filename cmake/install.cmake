include(CMakePackageConfigHelpers)

set(libraries schemas messages rules actors journal etcd_journal engine
              runtime)
file(GLOB headers messages/althing/*.hpp actors/althing/*.hpp
                  runtime/althing/*.hpp)
if(ALTHING_TEST_KIT)
  list(APPEND libraries memory_disk testing)
  set(kit runtime/althing/testing)
  install(FILES ${kit}/conditions.hpp ${kit}/gtest.hpp ${kit}/seeds.hpp
                ${kit}/simulation.hpp
          DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/althing/testing")
else()
  list(FILTER headers EXCLUDE REGEX "/testing.hpp$")
endif()
install(FILES ${headers} DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/althing")

foreach(library IN LISTS libraries)
  set_target_properties(althing_${library} PROPERTIES EXPORT_NAME ${library})
  install(TARGETS althing_${library} EXPORT althing
          INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
endforeach()
set_target_properties(althing_runtime PROPERTIES EXPORT_NAME althing)

if(ALTHING_DAEMON)
  install(TARGETS althing)
endif()

set(package "${CMAKE_INSTALL_LIBDIR}/cmake/althing")
install(EXPORT althing NAMESPACE althing:: FILE targets.cmake
        DESTINATION "${package}")
if(ALTHING_ETCD)
  set_target_properties(althing_etcd PROPERTIES EXPORT_NAME etcd)
  install(TARGETS althing_etcd EXPORT althing_etcd)
  install(EXPORT althing_etcd NAMESPACE althing:: FILE etcd-targets.cmake
          DESTINATION "${package}")
  install(FILES cmake/grpc.cmake DESTINATION "${package}")
endif()
write_basic_package_version_file(althing-config-version.cmake
  COMPATIBILITY AnyNewerVersion)
install(FILES cmake/althing-config.cmake cmake/dependencies.cmake
              "${PROJECT_BINARY_DIR}/althing-config-version.cmake"
        DESTINATION "${package}")

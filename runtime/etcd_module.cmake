# althing::etcd once more, as a module that the command loads when it first uses
# etcd. The module takes no symbol from the command, and has its own copy of the
# few functions that it needs. The linker drops the rest of their files.
add_library(althing_etcd_module MODULE
  $<TARGET_OBJECTS:althing_etcd>
  althing/system/address.cpp
  althing/system/sockets.cpp
  althing/tls/credentials.cpp
  ../messages/althing/detail/names.cpp)
althing_configure(althing_etcd_module)
althing_batch(althing_etcd_module 4)
add_dependencies(althing_etcd_module althing_etcd)
set_target_properties(althing_etcd PROPERTIES POSITION_INDEPENDENT_CODE ON)
# The name has the version, as the two share C++ types.
set_target_properties(althing_etcd_module PROPERTIES
  PREFIX ""
  OUTPUT_NAME althing-etcd-${PROJECT_VERSION}
  LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin"
  CXX_VISIBILITY_PRESET hidden)
# Only the headers of the libraries, whose code is not fit for a module.
target_include_directories(althing_etcd_module PRIVATE
  $<TARGET_PROPERTY:althing_engine,INTERFACE_INCLUDE_DIRECTORIES>)
target_include_directories(althing_etcd_module SYSTEM PRIVATE
  $<TARGET_PROPERTY:althing_engine,INTERFACE_SYSTEM_INCLUDE_DIRECTORIES>)
target_compile_definitions(althing_etcd_module PRIVATE
  $<TARGET_PROPERTY:althing_engine,INTERFACE_COMPILE_DEFINITIONS>)
target_compile_options(althing_etcd_module PRIVATE
  -ffunction-sections -fdata-sections)
target_link_options(althing_etcd_module PRIVATE
  LINKER:--as-needed,--gc-sections,--no-undefined)
target_link_libraries(althing_etcd_module PRIVATE
  PkgConfig::althing_grpc OpenSSL::SSL spdlog::spdlog Threads::Threads)

file(RELATIVE_PATH module_dir
  "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}/althing")
althing_library(althing_etcd_loader
  SOURCES althing/journal/etcd/module_loader.cpp
  LINKS althing_runtime ${CMAKE_DL_LIBS})
target_compile_definitions(althing_etcd_loader PRIVATE
  ALTHING_ETCD_MODULE="$<TARGET_FILE_NAME:althing_etcd_module>"
  ALTHING_MODULE_DIR="${module_dir}")
target_link_options(althing_etcd_loader
  INTERFACE LINKER:--undefined=althing_etcd_component)
add_dependencies(althing_etcd_loader althing_etcd_module)

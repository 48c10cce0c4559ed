# An application's own project, which knows Althing only as it is installed.
# scripts/try-package builds it, beside a copy of the examples.
cmake_minimum_required(VERSION 3.25)
project(application LANGUAGES CXX)

find_package(althing REQUIRED COMPONENTS testing OPTIONAL_COMPONENTS etcd)
find_package(GTest REQUIRED)

add_executable(singleton_test ../examples/singleton_test.cpp)
target_link_libraries(singleton_test PRIVATE althing::testing GTest::gtest_main)

if(althing_etcd_FOUND)
  add_executable(on_etcd ../examples/on_etcd.cpp)
  target_link_libraries(on_etcd PRIVATE althing::etcd)
endif()

# Each header must compile alone.
add_library(headers OBJECT)
target_link_libraries(headers PRIVATE althing::testing GTest::gtest)
file(GLOB_RECURSE headers RELATIVE "${INSTALLED}/include"
     "${INSTALLED}/include/*.hpp")
foreach(header IN LISTS headers)
  file(CONFIGURE OUTPUT "${header}.cpp" CONTENT "#include <${header}>\n")
  target_sources(headers PRIVATE "${PROJECT_BINARY_DIR}/${header}.cpp")
endforeach()

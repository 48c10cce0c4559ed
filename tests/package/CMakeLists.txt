# An application's own project, which knows Althing only as it is installed.
cmake_minimum_required(VERSION 3.25)
project(application LANGUAGES CXX)

find_package(althing REQUIRED)
find_package(GTest REQUIRED)

add_executable(singleton_test ../../examples/singleton_test.cpp)
target_link_libraries(singleton_test PRIVATE althing::testing GTest::gtest_main)

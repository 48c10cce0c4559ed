cmake_minimum_required(VERSION 3.25)
project(guestbook LANGUAGES CXX)

find_package(althing REQUIRED)

add_executable(hello hello.cpp)
target_link_libraries(hello PRIVATE althing::althing)

add_executable(guestbook guestbook.cpp)
target_link_libraries(guestbook PRIVATE althing::althing)

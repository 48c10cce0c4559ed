cmake_minimum_required(VERSION 3.25)
project(tutorial LANGUAGES CXX)

find_package(althing REQUIRED)

althing_protobuf(wallet_messages wallet.proto)
add_executable(wallet wallet.cpp)
target_link_libraries(wallet PRIVATE althing::run wallet_messages)

add_executable(hello hello.cpp)
target_link_libraries(hello PRIVATE althing::althing)

add_executable(guestbook guestbook.cpp)
target_link_libraries(guestbook PRIVATE althing::althing)

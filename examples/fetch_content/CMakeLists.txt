cmake_minimum_required(VERSION 3.25)
project(hello LANGUAGES CXX)

include(FetchContent)
FetchContent_Declare(althing
  GIT_REPOSITORY "${ALTHING_URL}" GIT_TAG "${ALTHING_COMMIT}")
FetchContent_MakeAvailable(althing)

add_executable(hello ../tutorial/hello.cpp)
target_link_libraries(hello PRIVATE althing::althing)

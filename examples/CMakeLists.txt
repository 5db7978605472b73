# Programs that use an installed export. docs/deployment.md has the commands.
cmake_minimum_required(VERSION 3.21)
project(tilewright_examples LANGUAGES C)
find_package(tilewright REQUIRED)

set(CMAKE_C_STANDARD 11)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

foreach(example first_plan pool2d_fwd ck_client)
  add_executable(${example} ${example}.c)
  target_link_libraries(${example} PRIVATE tilewright::tilewright tilewright::platform)
endforeach()

cmake_minimum_required(VERSION 3.25)
project(classify_c LANGUAGES C)

find_package(inferry REQUIRED)
add_executable(classify main.c)
target_link_libraries(classify PRIVATE inferry::inferry)

cmake_minimum_required(VERSION 3.25)
project(classify LANGUAGES CXX)

find_package(inferry REQUIRED)
add_executable(classify main.cpp)
target_link_libraries(classify PRIVATE inferry::inferry)

cmake_minimum_required(VERSION 3.16)
project(spmv C)

find_package(sptstore 0.1 REQUIRED)
add_executable(spmv spmv.c)
target_link_libraries(spmv PRIVATE sptstore::sptstore)

cmake_minimum_required(VERSION 3.16)
project(spmv C)

find_package(sptstore 0.1 REQUIRED)
add_executable(spmv spmv.c)
target_link_libraries(spmv PRIVATE sptstore::sptstore)

add_executable(shares shares.c)
target_link_libraries(shares PRIVATE sptstore::sptstore)

# Only `make install` gives the static library.
if(TARGET sptstore::static)
  add_executable(rows rows.c)
  target_link_libraries(rows PRIVATE sptstore::static)
endif()

cmake_minimum_required(VERSION 3.16)
project(solve CXX)

find_package(sptstore 0.1 REQUIRED)
find_package(Eigen3 3.4 REQUIRED NO_MODULE)
add_executable(solve solve.cpp)
target_link_libraries(solve PRIVATE sptstore::static Eigen3::Eigen)

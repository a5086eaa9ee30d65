# A consumer of the installed package: CLBlast's SGEMM sample, with its result checked.
cmake_minimum_required(VERSION 3.15)
project(consumer C)

find_package(CLBlast 1.5 REQUIRED)
add_executable(sgemm checked_sgemm.c)
target_include_directories(sgemm PRIVATE "${SAMPLES}")
target_link_libraries(sgemm PRIVATE CLBlast::clblast)

# A project that finds the SDK through AMD's CMake packages, without the HIP language. `.ci/recipes` builds it.
cmake_minimum_required(VERSION 3.21)
project(sum LANGUAGES CXX)

find_package(hip 7 REQUIRED)
find_package(hipcub REQUIRED)
set(source ../../../examples/make/sum.hip)
set_source_files_properties(${source} PROPERTIES LANGUAGE CXX)
add_executable(sum ${source})
target_link_libraries(sum hip::device hip::hipcub)

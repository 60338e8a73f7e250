# An ordinary HIP project. Nothing in it is particular to rosehip; docs/recipes.md has the commands.
cmake_minimum_required(VERSION 3.21)
project(saxpy LANGUAGES HIP)

add_executable(saxpy saxpy.hip)

enable_testing()
add_test(NAME short COMMAND saxpy 100)
add_test(NAME long COMMAND saxpy 1000000)

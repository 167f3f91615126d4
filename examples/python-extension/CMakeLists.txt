# A Python extension that vendors the static form of a package:
#
#   symfence package fmha-v3 --namespace demo --out vendor
#   cmake -B build -DMHA_PACKAGE=vendor/demo-mha-1.0.0 && cmake --build build
cmake_minimum_required(VERSION 3.18)
project(attention LANGUAGES CXX)

set(MHA_PACKAGE "" CACHE PATH "The folder of a package in the namespace demo")
add_subdirectory("${MHA_PACKAGE}" demo_mha EXCLUDE_FROM_ALL)

find_package(Python3 REQUIRED COMPONENTS Interpreter Development.Module)
Python3_add_library(attention MODULE WITH_SOABI attention.cpp)
target_link_libraries(attention PRIVATE demo_mha::static)
set_target_properties(attention PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)

# cmake -S . -B build -DRAKELIGHT_DIR=<the folder that holds the library> && cmake --build build
cmake_minimum_required(VERSION 3.16)
project(rakelight_examples C CXX)
set(CMAKE_C_STANDARD 99)
set(CMAKE_CXX_STANDARD 17)

# On Windows a program links to rakelight.dll.lib, and needs rakelight.dll beside it.
find_library(RAKELIGHT NAMES rakelight.dll rakelight HINTS "${RAKELIGHT_DIR}"
    "${PROJECT_SOURCE_DIR}/../lib" "${PROJECT_SOURCE_DIR}/../../../target/release")
if(NOT RAKELIGHT)
    message(FATAL_ERROR "Build the library with `cargo build --release -p rakelight-capi`, or set RAKELIGHT_DIR.")
endif()
include_directories(../include)
link_libraries("${RAKELIGHT}")

add_executable(answer answer.c)
add_executable(web web.cpp)

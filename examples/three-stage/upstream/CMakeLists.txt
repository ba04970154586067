cmake_minimum_required(VERSION 3.20)
project(dnn C)

add_library(dnn SHARED dnn.c)

install(TARGETS dnn LIBRARY DESTINATION lib)
install(FILES dnn.h DESTINATION include)

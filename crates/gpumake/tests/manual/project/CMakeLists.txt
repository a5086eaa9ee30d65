cmake_minimum_required(VERSION 3.24)
project(kernel CUDA)
add_library(kernel kernel.cu)

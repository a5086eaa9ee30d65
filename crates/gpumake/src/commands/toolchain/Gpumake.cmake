# CUDA architectures, host flags and embedded PTX for CMake, as thin calls of gpumake.
#
# Written by `gpumake cmake-module`. Include it after project(). It runs the gpumake on PATH, or
# the one in GPUMAKE_EXECUTABLE.

include_guard(GLOBAL)

if(CMAKE_VERSION VERSION_LESS 3.20)
  message(FATAL_ERROR "gpumake's module needs CMake 3.20 or later")
endif()
cmake_policy(VERSION 3.20)

find_program(GPUMAKE_EXECUTABLE gpumake REQUIRED)

# ---- The launcher

# gpumake_enable_launcher()
# Compiles the C, C++ and CUDA sources of all later targets through gpumake's cache.
function(gpumake_enable_launcher)
  foreach(language C CXX CUDA)
    set(CMAKE_${language}_COMPILER_LAUNCHER "${GPUMAKE_EXECUTABLE}" PARENT_SCOPE)
  endforeach()
endfunction()

# ---- Architectures

# detect_devices(<variable>)
# Sets <variable> to the compute capabilities of this machine's GPUs, such as "8.6;9.0".
function(detect_devices variable)
  execute_process(COMMAND "${GPUMAKE_EXECUTABLE}" archs --detect
    OUTPUT_VARIABLE found ERROR_VARIABLE reason OUTPUT_STRIP_TRAILING_WHITESPACE
    COMMAND_ERROR_IS_FATAL ANY)
  if(found STREQUAL "")
    message(WARNING "No CUDA device was found, so nvcc's default architecture applies.\n${reason}")
  endif()
  string(REPLACE " " ";" found "${found}")
  set(${variable} "${found}" PARENT_SCOPE)
endfunction()

# set_cuda_arch_flags(<list>)
# Adds the flags for a gpumake architecture list, and extended lambdas, to CMAKE_CUDA_FLAGS.
# "Auto" is this machine's GPUs, or nvcc's default without one. An empty list changes nothing.
function(set_cuda_arch_flags)
  string(JOIN "," archs ${ARGV})
  string(TOLOWER "${archs}" archs)
  if(archs STREQUAL "")
    return()
  endif()
  if(archs STREQUAL "auto")
    detect_devices(devices)
    if(NOT devices)
      set(archs default)
    endif()
  endif()
  _gpumake_add_archs("${archs}")
  set(CMAKE_CUDA_FLAGS "${CMAKE_CUDA_FLAGS} --extended-lambda" PARENT_SCOPE)
endfunction()

# gpumake_cuda_build_options()
# Declares the options CC50 to CC80_ASYNC, CUDA_BUILD_INFO and CUDA_BUILD_DEBUG, and adds the flags
# that they ask for to CMAKE_CUDA_FLAGS. A SYNC option builds from compute_61, whose warps run in
# lockstep.
function(gpumake_cuda_build_options)
  set(names CC50 CC52 CC61 CC70_SYNC CC70_ASYNC CC75_SYNC CC75_ASYNC CC80_SYNC CC80_ASYNC)
  set(entries 50 52 61 "70(61)" 70 "75(61)" 75 "80(61)" 80)
  set(archs "")
  foreach(name entry IN ZIP_LISTS names entries)
    option(${name} "Build machine code for the CUDA architecture ${entry}" OFF)
    if(${name})
      string(APPEND archs "${entry}-real,")
    endif()
  endforeach()
  option(CUDA_BUILD_INFO "Print kernel statistics, and keep line numbers and intermediate files" ON)
  option(CUDA_BUILD_DEBUG "Build debuggable device code" OFF)
  option(SYNC_BUILD "For the project's own use: do without independent thread scheduling" OFF)

  if(NOT archs STREQUAL "")
    _gpumake_add_archs("${archs}")
  endif()
  string(APPEND CMAKE_CUDA_FLAGS " -Xcompiler=-Wall -D_FORCE_INLINES -DVERBOSE"
    " --extended-lambda --use_fast_math --expt-relaxed-constexpr")
  if(CUDA_BUILD_INFO)
    string(APPEND CMAKE_CUDA_FLAGS " --keep -Xptxas=-v")
  endif()
  # Debug information includes lines, and nvcc warns when it is given both.
  if(CUDA_BUILD_DEBUG)
    string(APPEND CMAKE_CUDA_FLAGS " -G")
  elseif(CUDA_BUILD_INFO)
    string(APPEND CMAKE_CUDA_FLAGS " -lineinfo")
  endif()
  set(CMAKE_CUDA_FLAGS "${CMAKE_CUDA_FLAGS}" PARENT_SCOPE)
endfunction()

# ---- Host flags

# get_cuda_flags_from_cxx_flags(<variable> <flags>)
# Sets <variable> to nvcc's form of a string of host flags, with CMake's target and sysroot.
function(get_cuda_flags_from_cxx_flags variable flags)
  _gpumake_host(host)
  set(further "")
  if(host STREQUAL "clang")
    # nvcc hands clang one merged file, in which it takes headers' unused code for the source's.
    list(APPEND further -Wno-unused-function -Wno-unused-parameter)
    if(CMAKE_CXX_COMPILER_TARGET)
      list(APPEND further "--target=${CMAKE_CXX_COMPILER_TARGET}")
    endif()
  endif()
  if(CMAKE_SYSROOT)
    list(APPEND further "--sysroot=${CMAKE_SYSROOT}")
  endif()
  execute_process(COMMAND "${GPUMAKE_EXECUTABLE}" flags --host ${host} "--line=${flags}" -- ${further}
    RESULT_VARIABLE status OUTPUT_VARIABLE translated ERROR_VARIABLE remarks
    OUTPUT_STRIP_TRAILING_WHITESPACE)
  _gpumake_report("${status}" "${remarks}")
  set(${variable} "${translated}" PARENT_SCOPE)
endfunction()

# NVIDIA's wheels have the runtime only under its versioned name, which FindCUDAToolkit does not try.
function(_gpumake_name_wheel_runtime)
  string(REGEX MATCH "^[0-9]+" major "${CMAKE_CUDA_COMPILER_VERSION}")
  set(runtime "${CMAKE_CUDA_COMPILER_TOOLKIT_ROOT}/lib/libcudart.so")
  if(NOT CUDA_CUDART AND NOT EXISTS "${runtime}" AND EXISTS "${runtime}.${major}")
    set(CUDA_CUDART "${runtime}.${major}" CACHE FILEPATH "The CUDA runtime" FORCE)
  endif()
endfunction()

# gpumake_cuda_host_flags()
# Enables CUDA, finds CUDAToolkit, and gives CUDA sources the flags in CMAKE_CXX_FLAGS.
# A macro, since CMake enables a language only at a file's top level.
macro(gpumake_cuda_host_flags)
  # CMake's test of the compiler needs this flag too.
  string(APPEND CMAKE_CUDA_FLAGS_INIT " --allow-unsupported-compiler")
  enable_language(CUDA)
  _gpumake_name_wheel_runtime()
  find_package(CUDAToolkit REQUIRED)
  _gpumake_add_host_flags()
endmacro()

# target_cuda_flags(<target> <flag>...)
# Gives nvcc's own flags to the target's CUDA sources.
function(target_cuda_flags target)
  _gpumake_use_cuda_flags(${target})
  if(ARGC GREATER 1)
    # One SHELL group, since CMake otherwise drops a repeated word such as -Xptxas.
    list(TRANSFORM ARGN REPLACE [[([\"' ])]] [[\\\1]] OUTPUT_VARIABLE words)
    list(JOIN words " " group)
    set_property(TARGET ${target} APPEND PROPERTY CUDA_FLAGS "SHELL:${group}")
  endif()
endfunction()

# target_cuda_cflags(<target> <flag>...)
# Gives host flags to the target's CUDA sources. Generator expressions pass untranslated.
function(target_cuda_cflags target)
  set(plain "${ARGN}")
  set(expressions "${ARGN}")
  list(FILTER plain EXCLUDE REGEX [[^\$<]])
  list(FILTER expressions INCLUDE REGEX [[^\$<]])
  _gpumake_host(host)
  execute_process(COMMAND "${GPUMAKE_EXECUTABLE}" flags --host ${host} -- ${plain}
    RESULT_VARIABLE status OUTPUT_VARIABLE group ERROR_VARIABLE remarks
    OUTPUT_STRIP_TRAILING_WHITESPACE)
  _gpumake_report("${status}" "${remarks}")
  foreach(expression IN LISTS expressions)
    string(APPEND group " $<$<BOOL:${expression}>:-Xcompiler=${expression}>")
  endforeach()
  _gpumake_use_cuda_flags(${target})
  set_property(TARGET ${target} APPEND PROPERTY CUDA_FLAGS "SHELL:${group}")
endfunction()

# target_cuda_sources(<target> <PRIVATE|PUBLIC|INTERFACE> <source>...)
# Adds sources, and puts CUDA_EXTRA_INCLUDE_DIRECTORIES before the toolkit's Thrust and CUB for
# every target of this folder.
function(target_cuda_sources target scope)
  include_directories(${CUDA_EXTRA_INCLUDE_DIRECTORIES})
  _gpumake_use_cuda_flags(${target})
  target_sources(${target} ${scope} ${ARGN})
endfunction()

# ---- Embedding

# EmbedPTX(OUTPUT_HEADER_FILE <header> INPUT_TARGET <target> OUTPUT_TARGETS <target>...
#          [PREFIX <prefix>])
# Writes the PTX of an object library into a header, as <prefix><stem> and <prefix><stem>_size.
# sizeof each array is its PTX's size, and a NUL follows it in memory.
function(EmbedPTX)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" "OUTPUT_HEADER_FILE;INPUT_TARGET;PREFIX" OUTPUT_TARGETS)
  if(DEFINED arg_UNPARSED_ARGUMENTS OR NOT arg_OUTPUT_HEADER_FILE OR NOT TARGET "${arg_INPUT_TARGET}")
    message(FATAL_ERROR "Call EmbedPTX(OUTPUT_HEADER_FILE <header> INPUT_TARGET <existing target> "
      "OUTPUT_TARGETS <target>...), not EmbedPTX(${ARGV})")
  endif()
  get_target_property(type ${arg_INPUT_TARGET} TYPE)
  get_target_property(makes_ptx ${arg_INPUT_TARGET} CUDA_PTX_COMPILATION)
  if(NOT type STREQUAL "OBJECT_LIBRARY" OR NOT makes_ptx)
    message(FATAL_ERROR
      "EmbedPTX needs '${arg_INPUT_TARGET}' to be an OBJECT library with CUDA_PTX_COMPILATION ON")
  endif()

  cmake_path(ABSOLUTE_PATH arg_OUTPUT_HEADER_FILE BASE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}"
    OUTPUT_VARIABLE header)
  cmake_path(GET header PARENT_PATH folder)
  cmake_path(GET header FILENAME name)
  set(objects "$<TARGET_OBJECTS:${arg_INPUT_TARGET}>")
  add_custom_command(OUTPUT "${header}"
    COMMAND "${GPUMAKE_EXECUTABLE}" embed --exact-sizeof "--prefix=${arg_PREFIX}" -o "${header}"
      "${objects}"
    DEPENDS ${arg_INPUT_TARGET} "${objects}"
    COMMENT "Embedding PTX in ${name}"
    COMMAND_EXPAND_LISTS VERBATIM)

  # One target owns the command, so that consumers in any folder wait for it and none repeats it.
  string(MAKE_C_IDENTIFIER "${arg_INPUT_TARGET}_${name}" owner)
  add_custom_target(${owner} DEPENDS "${header}")
  foreach(consumer IN LISTS arg_OUTPUT_TARGETS)
    add_dependencies(${consumer} ${owner})
    target_include_directories(${consumer} PRIVATE "${folder}")
  endforeach()
endfunction()

# ---- Helpers

# Stops if a call of gpumake failed, and otherwise shows its remarks.
function(_gpumake_report status remarks)
  string(STRIP "${remarks}" remarks)
  if(NOT status EQUAL 0)
    message(FATAL_ERROR " gpumake ${remarks}")
  elseif(NOT remarks STREQUAL "")
    message(STATUS "gpumake ${remarks}")
  endif()
endfunction()

# Adds a list's flags to the calling function's CMAKE_CUDA_FLAGS. CMake's own default architecture
# is turned off for that function's caller, or it would be built too.
macro(_gpumake_add_archs list)
  set(nvcc "")
  if(IS_ABSOLUTE "${CMAKE_CUDA_COMPILER}")
    set(nvcc "--nvcc=${CMAKE_CUDA_COMPILER}")
  endif()
  execute_process(COMMAND "${GPUMAKE_EXECUTABLE}" archs ${nvcc} -- "${list}"
    RESULT_VARIABLE status OUTPUT_VARIABLE arch_flags ERROR_VARIABLE remarks
    OUTPUT_STRIP_TRAILING_WHITESPACE)
  _gpumake_report("${status}" "${remarks}")
  if(NOT arch_flags STREQUAL "")
    message(STATUS "CUDA architectures: ${arch_flags}")
    string(APPEND CMAKE_CUDA_FLAGS " ${arch_flags}")
    set(CMAKE_CUDA_ARCHITECTURES OFF PARENT_SCOPE)
  endif()
endmacro()

# Sets <variable> to the kind of nvcc's host compiler.
function(_gpumake_host variable)
  get_filename_component(name "${CMAKE_CUDA_HOST_COMPILER}" NAME)
  if(MSVC)
    set(${variable} msvc PARENT_SCOPE)
  elseif(CMAKE_CUDA_HOST_COMPILER_ID MATCHES "Clang" OR name MATCHES "clang")
    set(${variable} clang PARENT_SCOPE)
  else()
    set(${variable} gcc PARENT_SCOPE)
  endif()
endfunction()

function(_gpumake_add_host_flags)
  get_cuda_flags_from_cxx_flags(translated "${CMAKE_CXX_FLAGS}")
  set(flags "${CMAKE_CUDA_FLAGS} ${translated}")
  if(NOT flags MATCHES "(^| )--?std[= ]" AND NOT CMAKE_CUDA_STANDARD)
    string(APPEND flags " -std=c++17")
  endif()
  string(APPEND flags " --extended-lambda --expt-relaxed-constexpr --allow-unsupported-compiler"
    " -DTHRUST_IGNORE_CUB_VERSION_CHECK")
  if(CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL 11.2)
    string(APPEND flags " --threads=0")
  endif()
  set(CMAKE_CUDA_FLAGS "${flags}" PARENT_SCOPE)
  if(MSVC)
    # There, CMake's defaults for CUDA differ from a project's own flags for each configuration.
    foreach(configuration DEBUG MINSIZEREL RELEASE RELWITHDEBINFO)
      get_cuda_flags_from_cxx_flags(translated "${CMAKE_CXX_FLAGS_${configuration}}")
      set(CMAKE_CUDA_FLAGS_${configuration} "${translated}" PARENT_SCOPE)
    endforeach()
  endif()
endfunction()

# Makes the target's CUDA_FLAGS property reach its CUDA sources. CMake drops repeats of this option.
function(_gpumake_use_cuda_flags target)
  set(flags "$<TARGET_GENEX_EVAL:${target},$<TARGET_PROPERTY:${target},CUDA_FLAGS>>")
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:${flags}>")
endfunction()

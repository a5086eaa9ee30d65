# Links a program against a package, so that CMake works out its flags. All input is in variables.
cmake_minimum_required(VERSION 3.21...3.31)
project(probe LANGUAGES C CXX ${PROBE_LANGUAGES})

# For another platform, gpumake's folders replace this machine's. Its programs still serve.
if(CMAKE_CROSSCOMPILING OR CMAKE_SYSROOT)
  foreach(kind PREFIX INCLUDE LIBRARY)
    set(CMAKE_SYSTEM_${kind}_PATH ${PROBE_SYSTEM_${kind}_PATH})
  endforeach()
  file(TO_CMAKE_PATH "$ENV{PATH}" CMAKE_PROGRAM_PATH)
  set(CMAKE_FIND_USE_SYSTEM_ENVIRONMENT_PATH OFF)
  set(CMAKE_FIND_USE_PACKAGE_REGISTRY OFF)
endif()

# The manifest's prefixes come before the package's own variable.
string(TOUPPER "${PROBE_PACKAGE}_ROOT" upper)
if(CMAKE_PREFIX_PATH AND (DEFINED ENV{${PROBE_PACKAGE}_ROOT} OR DEFINED ENV{${upper}}))
  set(${PROBE_PACKAGE}_ROOT ${CMAKE_PREFIX_PATH})
endif()

if(PROBE_COMPONENTS)
  list(PREPEND PROBE_COMPONENTS COMPONENTS)
endif()
find_package(${PROBE_PACKAGE} ${PROBE_VERSION} QUIET ${PROBE_COMPONENTS})
if(NOT ${PROBE_PACKAGE}_FOUND)
  return()
endif()

get_directory_property(imported IMPORTED_TARGETS)
list(JOIN imported "\n" names)
file(WRITE "${CMAKE_BINARY_DIR}/imported.txt" "${names}")
foreach(target IN LISTS PROBE_TARGETS)
  if(NOT TARGET ${target})
    return()
  endif()
endforeach()

# The program's commands must have no flags but the package's.
foreach(flags CMAKE_C_FLAGS CMAKE_CXX_FLAGS CMAKE_EXE_LINKER_FLAGS)
  set(${flags} "")
  set(${flags}_RELEASE "")
endforeach()
set(CMAKE_MSVC_RUNTIME_LIBRARY "")

# CUDA may not be enabled, so a second program's C++ source stands for a CUDA source. In the properties
# for compiles, each question about the language is rewritten to give it that answer.
if(NOT CMAKE_CUDA_COMPILER_LOADED)
  list(POP_FRONT PROBE_CUDA_COMPILER CMAKE_CUDA_COMPILER_ID CMAKE_CUDA_COMPILER_VERSION)
endif()
set(is_cuda "$<STREQUAL:$<TARGET_PROPERTY:NAME>,cuda_probe>")
set(language "$<IF:${is_cuda},CUDA,$<COMPILE_LANGUAGE>>")
foreach(target IN LISTS imported)
  foreach(property COMPILE_DEFINITIONS COMPILE_FEATURES COMPILE_OPTIONS INCLUDE_DIRECTORIES)
    get_property(value TARGET ${target} PROPERTY INTERFACE_${property})
    string(REPLACE "$<COMPILE_LANGUAGE>" "${language}" value "${value}")
    string(REGEX REPLACE "\\$<COMPILE_LANG_AND_ID:([A-Z]+),([A-Za-z,]+)>"
      "$<AND:$<COMPILE_LANGUAGE:\\1>,$<\\1_COMPILER_ID:\\2>>" value "${value}")
    string(REGEX REPLACE "\\$<COMPILE_LANGUAGE:([A-Z,]*CUDA[A-Z,]*)>" "$<OR:${is_cuda},\\0>" value "${value}")
    string(REGEX REPLACE "\\$<COMPILE_LANGUAGE:[A-Za-z,]*>" "$<AND:$<NOT:${is_cuda}>,\\0>" value "${value}")
    if(property STREQUAL COMPILE_FEATURES)
      string(REGEX REPLACE "cuda(_std_[0-9]+)" "$<${is_cuda}:cxx\\1>" value "${value}")
    endif()
    set_property(TARGET ${target} PROPERTY INTERFACE_${property} "${value}")
  endforeach()
endforeach()

file(TOUCH probe.c probe.cpp)
foreach(program probe cuda_probe)
  add_executable(${program} probe.c probe.cpp)
  target_link_libraries(${program} PRIVATE ${PROBE_TARGETS})
  # CMake raises these to the standards that the package needs.
  set_target_properties(${program} PROPERTIES C_STANDARD 90 CXX_STANDARD 98 LINK_DEPENDS_NO_SHARED ON)
endforeach()

# Links a program against a package, so that CMake works out its flags. All input is in variables.
cmake_minimum_required(VERSION 3.21...3.31)
project(probe LANGUAGES C CXX)

if(PROBE_COMPONENTS)
  list(PREPEND PROBE_COMPONENTS COMPONENTS)
endif()
find_package(${PROBE_PACKAGE} ${PROBE_VERSION} QUIET ${PROBE_COMPONENTS})
if(NOT ${PROBE_PACKAGE}_FOUND)
  return()
endif()

get_directory_property(imported IMPORTED_TARGETS)
list(JOIN imported "\n" imported)
file(WRITE "${CMAKE_BINARY_DIR}/imported.txt" "${imported}")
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
set(sources "${CMAKE_BINARY_DIR}/probe.c" "${CMAKE_BINARY_DIR}/probe.cpp")
file(TOUCH ${sources})
add_executable(probe ${sources})
target_link_libraries(probe PRIVATE ${PROBE_TARGETS})
# CMake raises this to the standard that the package needs.
set_target_properties(probe PROPERTIES CXX_STANDARD 98 LINK_DEPENDS_NO_SHARED ON)

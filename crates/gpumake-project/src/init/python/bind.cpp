#include <nanobind/nanobind.h>
#include <nanobind/stl/vector.h>

#include "saxpy.h"

namespace nb = nanobind;

NB_MODULE(_core, module) {
  module.def("saxpy", &saxpy, nb::arg("a"), nb::arg("x"), nb::arg("y"), "a * x + y, on the GPU.");
}

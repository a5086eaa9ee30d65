#include <nanobind/nanobind.h>
#include <nanobind/stl/vector.h>

#include "softmax.h"

NB_MODULE(_core, module) {
  module.def("softmax", &softmax, nanobind::arg("values"), "The softmax of a sequence of numbers.");
}

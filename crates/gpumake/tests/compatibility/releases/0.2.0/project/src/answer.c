#include <Python.h>

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "answer"};

PyMODINIT_FUNC PyInit_answer(void) {
  PyObject* module = PyModule_Create(&definition);
  if (module) PyModule_AddIntConstant(module, "value", 42);
  return module;
}

/* An extension module whose native function calls back into Python. */
#include <Python.h>

__attribute__((noinline)) long native_step(PyObject* callback) {
    PyObject* result = PyObject_CallNoArgs(callback);
    Py_XDECREF(result);
    return result != NULL;
}

static PyObject* native_apply(PyObject* module, PyObject* callback) {
    if (!native_step(callback)) return NULL;
    return Py_NewRef(module);
}

static void* foreign_thread(void* callback) {
    for (int round = 0; round < 2; round++) {
        const PyGILState_STATE state = PyGILState_Ensure();
        native_step(callback);
        PyGILState_Release(state);
    }
    return NULL;
}

static PyObject* in_thread(PyObject* module, PyObject* callback) {
    pthread_t thread;
    PyThreadState* state = PyEval_SaveThread();
    pthread_create(&thread, NULL, foreign_thread, callback);
    pthread_join(thread, NULL);
    PyEval_RestoreThread(state);
    return Py_NewRef(module);
}

PyMODINIT_FUNC PyInit_extension(void) {
    static PyMethodDef methods[] = {{"apply", native_apply, METH_O}, {"in_thread", in_thread, METH_O}, {0}};
    static PyModuleDef module = {PyModuleDef_HEAD_INIT, "extension", NULL, -1, methods};
    return PyModule_Create(&module);
}

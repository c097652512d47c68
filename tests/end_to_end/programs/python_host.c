/* Embeds Python, starts it twice, and uses a subinterpreter the second time. */
#include <Python.h>

__attribute__((noinline)) int run_script(void) {
    return PyRun_SimpleString("def embedded(): print('hello')\nembedded()") != 0;
}

int main(void) {
    Py_Initialize();
    int failures = run_script();
    failures += Py_FinalizeEx() != 0;

    Py_Initialize();
    PyThreadState* main_thread = PyThreadState_Get();
    PyThreadState* other = Py_NewInterpreter();
    failures += run_script();
    Py_EndInterpreter(other);
    PyThreadState_Swap(main_thread);
    failures += run_script();
    return failures + (Py_FinalizeEx() != 0);
}

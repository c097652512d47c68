/* threading.current_thread() would run Python code, and may make up a thread. So this looks into its table.
 */
#include "adapters/python/threads.h"

#include <pthread.h>

#include "adapters/python/names.h"

void name_thread(frame_t* starter) {
    object_t* threads =
        python.PyDict_GetItemString(FIELD(object_t*, starter, python.layout.frame_globals), "_active");
    object_t* id = python.PyLong_FromUnsignedLong(pthread_self());
    object_t* thread = threads != NULL && id != NULL ? python.PyDict_GetItem(threads, id) : NULL;
    object_t* name = thread != NULL ? python.PyObject_GetAttrString(thread, "_name") : NULL;
    object_t* bytes = encoded(name);
    if (bytes != NULL) luge_name_thread(python.PyBytes_AsString(bytes));
    python.Py_DecRef(id);
    python.Py_DecRef(name);
    python.Py_DecRef(bytes);
}

/* Looks the interpreter up, in the program or in libpython. */
#include "adapters/python/interpreter.h"

#include "adapters/adapter.h"

python_t python;

static void* find(const char* name, bool* has_all) {
    void* symbol = luge_adapter_symbol(name);
    *has_all &= symbol != NULL;
    return symbol;
}

bool find_python(void) {
    const unsigned long* version = luge_adapter_symbol("Py_Version");
    python.minor = version != NULL && *version >> 24 == 3 ? *version >> 16 & 0xff : 0;
    if (python.minor < OLDEST_MINOR || python.minor > NEWEST_MINOR) return false;
    python.layout = layouts[python.minor - OLDEST_MINOR];

    bool has_all = true;
    python.none = find("_Py_NoneStruct", &has_all);
    object_t* string_type = find("PyUnicode_Type", &has_all);
#define FIND(result, name, parameters) python.name = find(#name, &has_all);
    PYTHON_FUNCTIONS(FIND)
    if (has_all) python.hash_string = python.PyType_GetSlot(string_type, HASH_SLOT);
    return has_all;
}

// The module luge._luge: the functions of luge.h, and the Phase type, which has to be quick.
#define Py_LIMITED_API 0x030A0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <luge/luge.h>
#include <stdbool.h>

// ---- Results and arguments ----

// Calls a Python function of the package.
static PyObject* call_package(const char* module_name, const char* function, PyObject* first,
                              PyObject* second) {
    PyObject* module = PyImport_ImportModule(module_name);
    PyObject* result = module ? PyObject_CallMethod(module, function, "OO", first, second) : NULL;
    Py_XDECREF(module);
    return result;
}

static PyObject* raise_status(int64_t status) {
    const bool has_cause = status == LUGE_ERROR_RECORDER || status == LUGE_ERROR_OUTPUT;
    PyObject* text = PyUnicode_DecodeFSDefault(has_cause ? luge_last_error() : luge_status_text((int)status));
    PyObject* number = text ? PyLong_FromLongLong(status) : NULL;
    if (number) Py_XDECREF(call_package("luge._errors", "raise_status", number, text));
    Py_XDECREF(number);
    Py_XDECREF(text);
    return NULL;
}

static PyObject* none_or_raise(int status) { return status < 0 ? raise_status(status) : Py_NewRef(Py_None); }
static PyObject* number_or_raise(int64_t result) {
    return result < 0 ? raise_status(result) : PyLong_FromLongLong(result);
}

static void release(PyObject** object) { Py_XDECREF(*object); }
// A reference until the end of the block.
#define OWNED __attribute__((cleanup(release))) PyObject*

// The escapes that stand for stray bytes in file names become those bytes again.
static PyObject* encode(PyObject* text) {
    if (PyUnicode_Check(text)) return PyUnicode_AsEncodedString(text, "utf-8", "surrogateescape");
    return PyErr_Format(PyExc_TypeError, "expected a str, not %R", Py_TYPE(text));
}

// A converter for "O&". It leaves bytes that hold no null character.
static int to_name(PyObject* text, PyObject** name) {
    char* unused = NULL;
    *name = encode(text);
    return *name && PyBytes_AsStringAndSize(*name, &unused, NULL) == 0;
}

static int to_uint64(PyObject* object, uint64_t* number) {
    OWNED integer = PyNumber_Index(object);
    if (integer) *number = PyLong_AsUnsignedLongLong(integer);
    return !PyErr_Occurred();
}

static PyObject* bytes_of(PyObject* object) {
    if (PyBytes_Check(object)) return Py_NewRef(object);
    OWNED view = PyMemoryView_FromObject(object);
    return view ? PyBytes_FromObject(view) : NULL;
}

// Text and bytes stay in `owner`.
static bool to_value(PyObject* object, luge_value_type_t type, luge_value_t* value, PyObject** owner) {
    *value = (luge_value_t){.type = type};
    if (type == LUGE_INT) {
        value->as.integer = PyLong_AsLongLong(object);
    } else if (type == LUGE_DOUBLE) {
        value->as.real = PyFloat_AsDouble(object);
    } else if (type == LUGE_TEXT || type == LUGE_BYTES) {
        *owner = type == LUGE_TEXT ? encode(object) : bytes_of(object);
        if (!*owner) return false;
        value->as.pointer = PyBytes_AsString(*owner);
        value->size = PyBytes_Size(*owner);
    } else {
        to_uint64(object, &value->as.natural);
    }
    return !PyErr_Occurred();
}

// ---- Phase ----

typedef struct {
    PyObject base;
    const luge_phase_t* handle;
    PyObject* name;
} Phase;

enum { most_cached_phases = 10000 };

typedef struct {
    PyObject* phase_type;
    PyObject* phases;  // by name
} State;

static const luge_phase_t* handle_of(PyObject* phase) { return ((Phase*)phase)->handle; }

static PyObject* phase_start(PyObject* self, PyObject* unused) {
    return none_or_raise(luge_phase_start(handle_of(self)));
}

static PyObject* phase_stop(PyObject* self, PyObject* unused) {
    return none_or_raise(luge_phase_stop(handle_of(self)));
}

static PyObject* phase_enter(PyObject* self, PyObject* unused) {
    const int status = luge_phase_start(handle_of(self));
    return status < 0 ? raise_status(status) : Py_NewRef(self);
}

static PyObject* phase_exit(PyObject* self, PyObject* const* arguments, Py_ssize_t count) {
    return phase_stop(self, NULL);
}

static PyObject* phase_start_range(PyObject* self, PyObject* unused) {
    return number_or_raise(luge_range_start(handle_of(self)));
}

static PyObject* phase_mark(PyObject* self, PyObject* unused) {
    return none_or_raise(luge_group_mark(handle_of(self), NULL, NULL, 0));
}

static PyObject* phase_decorate(PyObject* self, PyObject* arguments, PyObject* keywords) {
    PyObject* function = NULL;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "O:Phase", (char*[]){"", NULL}, &function))
        return NULL;
    return call_package("luge._decorator", "decorate", self, function);
}

static PyObject* phase_name(PyObject* self, void* unused) { return Py_NewRef(((Phase*)self)->name); }

static PyObject* phase_repr(PyObject* self) {
    return PyUnicode_FromFormat("luge.phase(%R)", ((Phase*)self)->name);
}

static void phase_free(PyObject* self) {
    PyTypeObject* type = Py_TYPE(self);
    Py_XDECREF(((Phase*)self)->name);
    PyObject_Free(self);
    Py_DECREF(type);
}

static PyMethodDef phase_methods[] = {
    {"start", phase_start, METH_NOARGS, "Starts the phase on this thread."},
    {"stop", phase_stop, METH_NOARGS, "Ends this thread's innermost open phase of this name."},
    {"__enter__", phase_enter, METH_NOARGS},
    {"__exit__", (PyCFunction)(void (*)(void))phase_exit, METH_FASTCALL},
    {"_mark", phase_mark, METH_NOARGS},
    {"_start_range", phase_start_range, METH_NOARGS},
    {NULL},
};

static PyType_Slot phase_slots[] = {
    {Py_tp_doc, "A context manager and a decorator, from luge.phase. Phases nest, repeat and recurse."},
    {Py_tp_methods, phase_methods},
    {Py_tp_getset, (PyGetSetDef[]){{"name", phase_name}, {NULL}}},
    {Py_tp_call, phase_decorate},
    {Py_tp_repr, phase_repr},
    {Py_tp_dealloc, phase_free},
    {0},
};

static PyType_Spec phase_spec = {
    .name = "luge.Phase",
    .basicsize = sizeof(Phase),
    .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION | Py_TPFLAGS_IMMUTABLETYPE,
    .slots = phase_slots,
};

static PyObject* new_phase(const State* state, const luge_phase_t* handle, PyObject* text) {
    Phase* made = (Phase*)PyType_GenericAlloc((PyTypeObject*)state->phase_type, 0);
    if (!made) return NULL;
    made->handle = handle;
    made->name = Py_NewRef(text);
    return &made->base;
}

static PyObject* phase(PyObject* module, PyObject* text) {
    const State* state = PyModule_GetState(module);
    PyObject* cached = PyDict_GetItemWithError(state->phases, text);
    if (cached || PyErr_Occurred()) return Py_XNewRef(cached);

    OWNED name = NULL;
    if (!to_name(text, &name)) return NULL;
    OWNED made = new_phase(state, luge_phase(PyBytes_AsString(name)), text);
    if (!made) return NULL;
    if (PyDict_Size(state->phases) >= most_cached_phases) PyDict_Clear(state->phases);
    return PyDict_SetItem(state->phases, text, made) == 0 ? Py_NewRef(made) : NULL;
}

static PyObject* group_phase(PyObject* module, PyObject* arguments) {
    const State* state = PyModule_GetState(module);
    const char* group = NULL;
    PyObject* text = NULL;
    OWNED name = NULL;
    if (!PyArg_ParseTuple(arguments, "sO", &group, &text) || !to_name(text, &name)) return NULL;
    return new_phase(state, luge_group_phase(group, PyBytes_AsString(name)), text);
}

static PyObject* is_attached(PyObject* module, PyObject* unused) {
    return PyBool_FromLong(luge_is_attached());
}

static PyObject* stop_range(PyObject* module, PyObject* arguments) {
    long long range = 0;
    return PyArg_ParseTuple(arguments, "L", &range) ? none_or_raise(luge_range_stop(range)) : NULL;
}

// ---- Events ----

static PyObject* call_with_name(int (*function)(const char*), PyObject* text) {
    OWNED name = NULL;
    return to_name(text, &name) ? none_or_raise(function(PyBytes_AsString(name))) : NULL;
}

static PyObject* mark(PyObject* module, PyObject* name) { return call_with_name(luge_mark, name); }
static PyObject* name_thread(PyObject* module, PyObject* name) {
    return call_with_name(luge_name_thread, name);
}

static PyObject* counter(PyObject* module, PyObject* arguments) {
    OWNED name = NULL;
    double value = 0;
    if (!PyArg_ParseTuple(arguments, "O&d:counter", to_name, &name, &value)) return NULL;
    return none_or_raise(luge_counter(PyBytes_AsString(name), value));
}

static PyObject* flow(PyObject* module, PyObject* arguments) {
    OWNED name = NULL;
    uint64_t id = 0;
    int step = 0;
    if (!PyArg_ParseTuple(arguments, "O&O&i:flow", to_name, &name, to_uint64, &id, &step)) return NULL;
    return none_or_raise(luge_flow(PyBytes_AsString(name), id, step));
}

static PyObject* annotate(PyObject* module, PyObject* arguments) {
    OWNED key = NULL;
    OWNED owner = NULL;
    int type = 0;
    PyObject* object = NULL;
    luge_value_t value;
    if (!PyArg_ParseTuple(arguments, "O&iO:annotate", to_name, &key, &type, &object)) return NULL;
    if (!to_value(object, type, &value, &owner)) return NULL;
    return none_or_raise(luge_annotate(PyBytes_AsString(key), &value));
}

static PyObject* custom_event(PyObject* module, PyObject* arguments) {
    OWNED name = NULL;
    PyObject* object = NULL;
    if (!PyArg_ParseTuple(arguments, "O&O:custom_event", to_name, &name, &object)) return NULL;
    OWNED bytes = bytes_of(object);
    if (!bytes) return NULL;
    return none_or_raise(
        luge_custom_event(PyBytes_AsString(name), PyBytes_AsString(bytes), PyBytes_Size(bytes)));
}

static const char event_type_capsule[] = "luge_event_type_t";

typedef struct {
    PyObject* objects[LUGE_MAX_FIELDS];
} Owners;

static void release_all(Owners* owners) {
    for (size_t i = 0; i < LUGE_MAX_FIELDS; i++) Py_XDECREF(owners->objects[i]);
}

static bool is_one_for_each(PyObject* tuple, Py_ssize_t count) {
    if (count > LUGE_MAX_FIELDS)
        PyErr_Format(PyExc_ValueError, "an event type has at most %d fields", LUGE_MAX_FIELDS);
    else if (PyTuple_Size(tuple) != count)
        PyErr_Format(PyExc_TypeError, "got %zd values for %zd fields", PyTuple_Size(tuple), count);
    return !PyErr_Occurred();
}

// Takes the name, the fields' types as bytes, and a tuple of their names.
static PyObject* event_type(PyObject* module, PyObject* arguments) {
    OWNED name = NULL;
    const char* types = NULL;
    Py_ssize_t count = 0;
    PyObject* names = NULL;
    if (!PyArg_ParseTuple(arguments, "O&y#O!", to_name, &name, &types, &count, &PyTuple_Type, &names))
        return NULL;
    if (!is_one_for_each(names, count)) return NULL;
    __attribute__((cleanup(release_all))) Owners owners = {0};
    luge_field_t fields[LUGE_MAX_FIELDS];
    for (Py_ssize_t i = 0; i < count; i++) {
        if (!to_name(PyTuple_GetItem(names, i), &owners.objects[i])) return NULL;
        fields[i] = (luge_field_t){PyBytes_AsString(owners.objects[i]), types[i]};
    }
    const luge_event_type_t* type = luge_event_type(PyBytes_AsString(name), fields, count);
    if (!type) return PyErr_Format(PyExc_ValueError, "one of these cannot be a field's name: %R", names);
    return PyCapsule_New((void*)type, event_type_capsule, NULL);
}

// Takes the result of event_type, the same types, and a tuple of values.
static PyObject* typed_event(PyObject* module, PyObject* arguments) {
    PyObject *capsule = NULL, *objects = NULL;
    const char* types = NULL;
    Py_ssize_t count = 0;
    if (!PyArg_ParseTuple(arguments, "Oy#O!", &capsule, &types, &count, &PyTuple_Type, &objects)) return NULL;
    const luge_event_type_t* type = PyCapsule_GetPointer(capsule, event_type_capsule);
    if (!type || !is_one_for_each(objects, count)) return NULL;
    __attribute__((cleanup(release_all))) Owners owners = {0};
    luge_value_t values[LUGE_MAX_FIELDS];
    for (Py_ssize_t i = 0; i < count; i++) {
        if (!to_value(PyTuple_GetItem(objects, i), types[i], &values[i], &owners.objects[i])) return NULL;
    }
    return none_or_raise(luge_typed_event(type, values, count));
}

// ---- Control ----

#define DEFINE_WITH_NUMBER(name, function, convert)                                          \
    static PyObject* name(PyObject* module, PyObject* arguments) {                           \
        int number = 0;                                                                      \
        return PyArg_ParseTuple(arguments, "i", &number) ? convert(function(number)) : NULL; \
    }

DEFINE_WITH_NUMBER(pause_scope, luge_pause, none_or_raise)
DEFINE_WITH_NUMBER(resume_scope, luge_resume, none_or_raise)
DEFINE_WITH_NUMBER(set_kinds, luge_set_kinds, none_or_raise)
DEFINE_WITH_NUMBER(is_recording, luge_is_recording, PyBool_FromLong)

static PyObject* kinds(PyObject* module, PyObject* unused) { return PyLong_FromUnsignedLong(luge_kinds()); }

static PyObject* parse_kinds(PyObject* module, PyObject* text) {
    OWNED list = NULL;
    luge_kinds_t parsed = LUGE_KINDS_NONE;
    if (!to_name(text, &list)) return NULL;
    if (luge_parse_kinds(PyBytes_AsString(list), &parsed) == LUGE_OK) return PyLong_FromUnsignedLong(parsed);
    return PyErr_Format(PyExc_ValueError, "%R is not a list of kinds", text);
}

// These wait for the recorder, so other threads may run meanwhile.
#define WITHOUT_LOCK(call)                           \
    __extension__({                                  \
        PyThreadState* thread = PyEval_SaveThread(); \
        const int64_t result = (call);               \
        PyEval_RestoreThread(thread);                \
        result;                                      \
    })

static PyObject* snapshot(PyObject* module, PyObject* object) {
    OWNED bytes = NULL;
    if (!PyUnicode_FSConverter(object, &bytes)) return NULL;
    const char* path = PyBytes_AsString(bytes);
    return none_or_raise(WITHOUT_LOCK(luge_snapshot(path)));
}

static PyObject* open_tracer(PyObject* module, PyObject* object) {
    OWNED bytes = NULL;
    if (!PyUnicode_FSConverter(object, &bytes)) return NULL;
    const char* path = PyBytes_AsString(bytes);
    return number_or_raise(WITHOUT_LOCK(luge_tracer_open(path)));
}

static PyObject* close_tracer(PyObject* module, PyObject* arguments) {
    long long tracer = 0;
    if (!PyArg_ParseTuple(arguments, "L", &tracer)) return NULL;
    return none_or_raise(WITHOUT_LOCK(luge_tracer_close(tracer)));
}

// ---- The module ----

static PyMethodDef functions[] = {
    {"phase", phase, METH_O, "phase(name, /)\n--\n\nThe phase of that name, for `with` or as a decorator."},
    {"mark", mark, METH_O, "mark(name, /)\n--\n\nRecords an instant."},
    {"counter", counter, METH_VARARGS, "counter(name, value, /)\n--\n\nRecords a new value of a counter."},
    {"custom_event", custom_event, METH_VARARGS, "custom_event(name, content, /)\n--\n\nRecords bytes."},
    {"name_thread", name_thread, METH_O, "name_thread(name, /)\n--\n\nNames the calling thread in traces."},
    {"snapshot", snapshot, METH_O, "snapshot(path, /)\n--\n\nSaves all that the recording holds so far."},
    {"group_phase", group_phase, METH_VARARGS},
    {"is_attached", is_attached, METH_NOARGS},
    {"stop_range", stop_range, METH_VARARGS},
    {"flow", flow, METH_VARARGS},
    {"annotate", annotate, METH_VARARGS},
    {"event_type", event_type, METH_VARARGS},
    {"typed_event", typed_event, METH_VARARGS},
    {"pause", pause_scope, METH_VARARGS},
    {"resume", resume_scope, METH_VARARGS},
    {"kinds", kinds, METH_NOARGS},
    {"set_kinds", set_kinds, METH_VARARGS},
    {"parse_kinds", parse_kinds, METH_O},
    {"is_recording", is_recording, METH_VARARGS},
    {"open_tracer", open_tracer, METH_O},
    {"close_tracer", close_tracer, METH_VARARGS},
    {NULL},
};

static int fill_module(PyObject* module) {
    State* state = PyModule_GetState(module);
    state->phases = PyDict_New();
    state->phase_type = state->phases ? PyType_FromSpec(&phase_spec) : NULL;
    return state->phase_type ? PyModule_AddObjectRef(module, "Phase", state->phase_type) : -1;
}

static void free_module(void* module) {
    State* state = PyModule_GetState(module);
    Py_CLEAR(state->phases);
    Py_CLEAR(state->phase_type);
}

static PyModuleDef definition = {
    PyModuleDef_HEAD_INIT,
    .m_name = "luge._luge",
    .m_size = sizeof(State),
    .m_methods = functions,
    .m_slots = (PyModuleDef_Slot[]){{Py_mod_exec, fill_module}, {0}},
    .m_free = free_module,
};

PyMODINIT_FUNC PyInit__luge(void) { return PyModuleDef_Init(&definition); }

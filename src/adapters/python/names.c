/* Names a function after its qualified name, its module, and the location of its definition.
 *
 * Names are found again by the hashes that strings keep of themselves. A code object's address may be reused,
 * and a word of co_extra would have the interpreter call other tools' destructors for every code object. */
#include "adapters/python/names.h"

#include <stdio.h>
#include <string.h>

#include "adapters/table.h"

/* The GIL guards both. The second is by the code's address, so its name loads while the key is still checked.
 */
static table_t names;
static struct recent {
    uint64_t key;
    luge_name_t name;
} recent_names[1024];

luge_name_t thread_starter;

/* A file's name may hold surrogates. */
object_t* encoded(object_t* string) {
    object_t* bytes =
        string != NULL ? python.PyUnicode_AsEncodedString(string, "utf-8", "backslashreplace") : NULL;
    if (bytes == NULL) python.PyErr_Clear();
    return bytes;
}

static const char* text_in(object_t* bytes) { return bytes != NULL ? python.PyBytes_AsString(bytes) : ""; }

/* A script has its file's name, which is the same in the children of multiprocessing. So has generated code,
 * which many modules may share. */
static const char* group_of(const char* module, const char* file) {
    /* importlib renames its first two modules when it is imported. */
    if (strcmp(module, "_frozen_importlib") == 0) return "importlib._bootstrap";
    if (strcmp(module, "_frozen_importlib_external") == 0) return "importlib._bootstrap_external";
    const bool is_script =
        *module == 0 || strcmp(module, "__main__") == 0 || strcmp(module, "__mp_main__") == 0;
    const bool is_generated = *file == '<' && strncmp(file, "<frozen ", strlen("<frozen ")) != 0;
    if (!is_script && !is_generated) return module;
    const char* slash = strrchr(file, '/');
    return slash != NULL ? slash + 1 : file;
}

static bool is_anonymous(const char* name) {
    const size_t size = strlen(name);
    return size > 0 && name[size - 1] == '>' && strcmp(name, "<module>") != 0;
}

static luge_name_t make_name(frame_t* frame, luge_meaning_t meaning) {
    object_t* code = code_of(frame);
    object_t* globals = FIELD(object_t*, frame, python.layout.frame_globals);
    object_t* name = encoded(FIELD(object_t*, code, CODE_QUALIFIED_NAME));
    object_t* file = encoded(FIELD(object_t*, code, CODE_FILE));
    object_t* module = encoded(globals != NULL ? python.PyDict_GetItemString(globals, "__name__") : NULL);
    luge_name_spec_t spec = {.kind = LUGE_KIND_PYTHON,
                             .group = group_of(text_in(module), text_in(file)),
                             .text = text_in(name),
                             .file = text_in(file),
                             .line = FIELD(uint32_t, code, python.layout.code_first_line),
                             .meaning = meaning};
    /* Names of one text are one name, and a function may have several lambdas. */
    char with_line[256];
    if (is_anonymous(spec.text) &&
        (size_t)snprintf(with_line, sizeof with_line, "%s:%u", spec.text, spec.line) < sizeof with_line)
        spec.text = with_line;
    char with_prefix[256];
    if (meaning != LUGE_MEANING_NONE) {
        snprintf(with_prefix, sizeof with_prefix, "%s %.200s",
                 meaning == LUGE_MEANING_AWAIT ? "await" : "task", spec.text);
        spec.text = with_prefix;
    }
    const luge_name_t made = luge_adapter_name(&spec);
    if (strcmp(spec.group, "threading") == 0 && strcmp(spec.text, "Thread._bootstrap_inner") == 0)
        thread_starter = made;
    python.Py_DecRef(name);
    python.Py_DecRef(file);
    python.Py_DecRef(module);
    return made;
}

__attribute__((noinline)) static luge_name_t find_name(frame_t* frame, uint64_t key, luge_meaning_t meaning) {
    luge_name_t name = table_get(&names, key);
    if (name == 0) table_set(&names, key, name = make_name(frame, meaning));
    return name;
}

static inline uint64_t hash_of(object_t* string) {
    const ssize_t kept = FIELD(ssize_t, string, STRING_HASH);
    return kept != -1 ? kept : python.hash_string(string);
}

/* The hashes are random already. */
static inline uint64_t key_of(object_t* code) {
    return 3 * hash_of(FIELD(object_t*, code, CODE_FILE)) +
           hash_of(FIELD(object_t*, code, CODE_QUALIFIED_NAME)) +
           FIELD(uint32_t, code, python.layout.code_first_line);
}

luge_name_t async_name_of(frame_t* frame, luge_meaning_t meaning) {
    return find_name(frame, mixed(key_of(code_of(frame)), meaning), meaning);
}

luge_name_t name_of(frame_t* frame) {
    object_t* code = code_of(frame);
    const uint64_t key = key_of(code);
    struct recent* recent =
        &recent_names[(uintptr_t)code / 128 % (sizeof recent_names / sizeof *recent_names)];
    if (recent->key != key) *recent = (struct recent){key, find_name(frame, key, LUGE_MEANING_NONE)};
    return recent->name;
}

/* Hands the messages that `luge --columns` writes to a socket on as an Arrow C stream; see
 * src/formats/call_columns.h. A batch is read into one block of memory, which its arrays share. */
#define Py_LIMITED_API 0x030a0000
#include <Python.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The three structures of Arrow's C data and stream interfaces. */
typedef struct schema {
    const char *format, *name, *metadata;
    int64_t flags, child_count;
    struct schema **children, *dictionary;
    void (*release)(struct schema*);
    void* own;
} schema_t;

typedef struct array {
    int64_t length, null_count, offset, buffer_count, child_count;
    const void** buffers;
    struct array **children, *dictionary;
    void (*release)(struct array*);
    void* own;
} array_t;

typedef struct stream {
    int (*get_schema)(struct stream*, schema_t*);
    int (*get_next)(struct stream*, array_t*);
    const char* (*get_last_error)(struct stream*);
    void (*release)(struct stream*);
    void* own;
} stream_t;

enum {
    MOST_COLUMNS = 16,
    OF_SCHEMA = 4,
    OF_BATCH = 3,
    MOST_BUFFERS = MOST_COLUMNS * OF_SCHEMA,
    NULLABLE = 2
};
static const char capsule_name[] = "arrow_array_stream";

/* A reader may keep any one array or schema after it has released the rest, so each counts as a user. */
typedef struct shared {
    atomic_int users;
    struct shared* needed; /* the message that this refers to, or null */
} shared_t;

typedef struct message {
    shared_t shared;
    uint64_t rows, count, sizes[MOST_BUFFERS];
    const void* buffers[MOST_BUFFERS];
    /* For a batch. */
    array_t columns[MOST_COLUMNS], dictionaries[MOST_COLUMNS], *children[MOST_COLUMNS];
    const void* dictionary_buffers[MOST_COLUMNS][OF_BATCH];
    const void* no_validity;
    uint64_t words[];
} message_t;

typedef struct source {
    int socket;
    bool has_ended;
    message_t* schema;
    char names[MOST_COLUMNS][2][32]; /* and formats */
} source_t;

typedef struct schemas {
    shared_t shared;
    schema_t columns[MOST_COLUMNS], dictionaries[MOST_COLUMNS], *children[MOST_COLUMNS];
    char names[MOST_COLUMNS][2][32];
} schemas_t;

static void* use(shared_t* shared) {
    atomic_fetch_add(&shared->users, 1);
    return shared;
}

static void let_go(shared_t* shared) {
    while (shared != NULL && atomic_fetch_sub(&shared->users, 1) == 1) {
        shared_t* needed = shared->needed;
        free(shared);
        shared = needed;
    }
}

static bool read_all(int socket, void* to, size_t size) {
    for (size_t done = 0; done < size;) {
        const ssize_t more = read(socket, (char*)to + done, size - done);
        if (more == 0 || (more < 0 && errno != EINTR)) return false;
        done += more > 0 ? (size_t)more : 0;
    }
    return true;
}

/* It has no user yet. */
static message_t* read_message(int socket) {
    uint64_t head[2 + MOST_BUFFERS];
    if (!read_all(socket, head, 2 * sizeof *head) || head[1] > MOST_BUFFERS ||
        !read_all(socket, head + 2, head[1] * sizeof *head))
        return NULL;
    size_t words = 0;
    for (size_t index = 0; index < head[1]; index++) words += (head[2 + index] + 7) / 8;
    message_t* message = malloc(sizeof *message + words * sizeof *head);
    if (message == NULL || !read_all(socket, message->words, words * sizeof *head)) {
        free(message);
        return NULL;
    }
    memset(message, 0, sizeof *message);
    message->rows = head[0];
    message->count = head[1];
    for (size_t index = 0, start = 0; index < head[1]; start += (head[2 + index++] + 7) / 8) {
        message->sizes[index] = head[2 + index];
        message->buffers[index] = message->words + start;
    }
    return message;
}

static void release_schema(schema_t* schema) {
    for (int64_t index = 0; index < schema->child_count; index++)
        if (schema->children[index]->release != NULL) release_schema(schema->children[index]);
    if (schema->dictionary != NULL && schema->dictionary->release != NULL) release_schema(schema->dictionary);
    schema->release = NULL;
    let_go(schema->own);
}

static void release_array(array_t* array) {
    for (int64_t index = 0; index < array->child_count; index++)
        if (array->children[index]->release != NULL) release_array(array->children[index]);
    if (array->dictionary != NULL && array->dictionary->release != NULL) release_array(array->dictionary);
    array->release = NULL;
    let_go(array->own);
}

static int get_schema(stream_t* stream, schema_t* out) {
    const source_t* source = stream->own;
    schemas_t* all = calloc(1, sizeof *all);
    if (all == NULL) return ENOMEM;
    memcpy(all->names, source->names, sizeof all->names);
    const int64_t count = (int64_t)source->schema->count / OF_SCHEMA;
    for (int64_t index = 0; index < count; index++) {
        schema_t* column = all->children[index] = &all->columns[index];
        *column = (schema_t){.format = all->names[index][1],
                             .name = all->names[index][0],
                             .flags = NULLABLE,
                             .release = release_schema,
                             .own = use(&all->shared)};
        if (source->schema->sizes[index * OF_SCHEMA + 2] == 0) continue;
        column->dictionary = &all->dictionaries[index];
        *column->dictionary = (schema_t){.format = "u",
                                         .name = "",
                                         .flags = NULLABLE,
                                         .release = release_schema,
                                         .own = use(&all->shared)};
    }
    *out = (schema_t){.format = "+s",
                      .name = "",
                      .child_count = count,
                      .children = all->children,
                      .release = release_schema,
                      .own = use(&all->shared)};
    return 0;
}

static void describe_column(message_t* batch, size_t index, const source_t* source) {
    const void** buffers = batch->buffers + index * OF_BATCH;
    const int64_t rows = (int64_t)batch->rows;
    array_t* column = batch->children[index] = &batch->columns[index];
    *column = (array_t){.length = rows,
                        .buffer_count = source->names[index][1][0] == 'u' ? 3 : 2,
                        .buffers = buffers,
                        .release = release_array,
                        .own = use(&batch->shared)};
    const uint64_t validity_bytes = batch->sizes[index * OF_BATCH];
    if (validity_bytes == 0) buffers[0] = NULL;
    column->null_count = validity_bytes > 0 ? rows : 0;
    for (size_t byte = 0; byte < validity_bytes; byte++)
        column->null_count -= __builtin_popcount(((const uint8_t*)buffers[0])[byte]);

    const size_t offsets = index * OF_SCHEMA + 2;
    if (source->schema->sizes[offsets] == 0) return;
    batch->dictionary_buffers[index][1] = source->schema->buffers[offsets];
    batch->dictionary_buffers[index][2] = source->schema->buffers[offsets + 1];
    column->dictionary = &batch->dictionaries[index];
    *column->dictionary = (array_t){.length = (int64_t)(source->schema->sizes[offsets] / sizeof(int32_t)) - 1,
                                    .buffer_count = 3,
                                    .buffers = batch->dictionary_buffers[index],
                                    .release = release_array,
                                    .own = use(&batch->shared)};
}

static int get_next(stream_t* stream, array_t* out) {
    source_t* source = stream->own;
    *out = (array_t){0};
    if (source->has_ended) return 0;
    message_t* batch = read_message(source->socket);
    if (batch == NULL) return EIO;
    const size_t count = source->schema->count / OF_SCHEMA;
    source->has_ended = batch->count == 0;
    if (batch->count != count * OF_BATCH) {
        free(batch);
        return source->has_ended ? 0 : EIO;
    }
    batch->shared.needed = use(&source->schema->shared);
    for (size_t index = 0; index < count; index++) describe_column(batch, index, source);
    *out = (array_t){.length = (int64_t)batch->rows,
                     .buffer_count = 1,
                     .child_count = (int64_t)count,
                     .buffers = &batch->no_validity,
                     .children = batch->children,
                     .release = release_array,
                     .own = use(&batch->shared)};
    return 0;
}

static const char* get_last_error(stream_t* stream) {
    return "the luge program stopped before the trace's end, or memory ran out";
}

static void release_stream(stream_t* stream) {
    source_t* source = stream->own;
    close(source->socket);
    let_go(&source->schema->shared);
    free(source);
    stream->release = NULL;
}

static void free_capsule(PyObject* capsule) {
    stream_t* stream = PyCapsule_GetPointer(capsule, capsule_name);
    if (stream->release != NULL) stream->release(stream);
    free(stream);
}

/* Takes the descriptor over. Returns None if the program ends without a schema. */
static PyObject* stream_from(PyObject* module, PyObject* descriptor) {
    const int socket = (int)PyLong_AsLong(descriptor);
    if (socket < 0) return NULL;
    PyThreadState* thread = PyEval_SaveThread();
    message_t* schema = read_message(socket);
    PyEval_RestoreThread(thread);
    source_t* source = calloc(1, sizeof *source);
    stream_t* stream = malloc(sizeof *stream);
    if (schema == NULL || source == NULL || stream == NULL) {
        close(socket);
        free(schema);
        free(source);
        free(stream);
        Py_RETURN_NONE;
    }
    source->socket = socket;
    source->schema = use(&schema->shared);
    for (size_t index = 0; index < schema->count; index++) {
        if (index % OF_SCHEMA < 2 && schema->sizes[index] < sizeof source->names[0][0])
            memcpy(source->names[index / OF_SCHEMA][index % OF_SCHEMA], schema->buffers[index],
                   schema->sizes[index]);
    }
    *stream = (stream_t){get_schema, get_next, get_last_error, release_stream, source};
    return PyCapsule_New(stream, capsule_name, free_capsule);
}

static PyMethodDef functions[] = {{"stream_from", stream_from, METH_O, NULL}, {0}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "luge._arrow", NULL, 0, functions};

PyMODINIT_FUNC PyInit__arrow(void) { return PyModule_Create(&definition); }

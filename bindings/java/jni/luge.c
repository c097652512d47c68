// The methods of luge.Native. They return Luge's statuses, and Java makes exceptions of them.
#include <luge/luge.h>
#include <string.h>

#include "arrays.h"

#define METHOD(result, name, ...) \
    JNIEXPORT result JNICALL Java_luge_Native_##name(JNIEnv* env, jclass owner, ##__VA_ARGS__)

#define TEXT_METHOD(result, name, function)  \
    METHOD(result, name, jbyteArray array) { \
        BORROW(text, array);                 \
        return (result)function(text.bytes); \
    }

TEXT_METHOD(jlong, phase, luge_phase)
TEXT_METHOD(jint, mark, luge_mark)
TEXT_METHOD(jint, nameThread, luge_name_thread)
TEXT_METHOD(jint, snapshot, luge_snapshot)
TEXT_METHOD(jlong, openTracer, luge_tracer_open)

METHOD(jint, startPhase, jlong phase) { return luge_phase_start((const luge_phase_t*)phase); }
METHOD(jint, stopPhase, jlong phase) { return luge_phase_stop((const luge_phase_t*)phase); }
METHOD(jlong, startRange, jlong phase) { return luge_range_start((const luge_phase_t*)phase); }
METHOD(jint, stopRange, jlong range) { return luge_range_stop(range); }
METHOD(jint, closeTracer, jlong tracer) { return luge_tracer_close(tracer); }
METHOD(jint, pause, jint scope) { return luge_pause(scope); }
METHOD(jint, resume, jint scope) { return luge_resume(scope); }
METHOD(jint, kinds) { return (jint)luge_kinds(); }
METHOD(jint, setKinds, jint kinds) { return luge_set_kinds(kinds); }
METHOD(jboolean, isRecording, jint kinds) { return luge_is_recording(kinds) != 0; }

METHOD(jint, parseKinds, jbyteArray list_array) {
    BORROW(list, list_array);
    luge_kinds_t kinds = LUGE_KINDS_NONE;
    const int status = luge_parse_kinds(list.bytes, &kinds);
    return status == LUGE_OK ? (jint)kinds : status;
}

METHOD(jbyteArray, explain, jint status) {
    const int has_cause = status == LUGE_ERROR_RECORDER || status == LUGE_ERROR_OUTPUT;
    const char* text = has_cause ? luge_last_error() : luge_status_text(status);
    const jsize size = (jsize)strlen(text);
    jbyteArray array = (*env)->NewByteArray(env, size);
    if (array) (*env)->SetByteArrayRegion(env, array, 0, size, (const jbyte*)text);
    return array;
}

METHOD(jint, counter, jbyteArray name_array, jdouble value) {
    BORROW(name, name_array);
    return luge_counter(name.bytes, value);
}

METHOD(jint, flow, jbyteArray name_array, jlong id, jint step) {
    BORROW(name, name_array);
    return luge_flow(name.bytes, id, step);
}

METHOD(jint, customEvent, jbyteArray name_array, jbyteArray content_array) {
    const jsize size = (*env)->GetArrayLength(env, content_array);
    BORROW(name, name_array);
    BORROW(content, content_array);
    return luge_custom_event(name.bytes, content.bytes, size);
}

// Values come as a type and a word each. The word of text and bytes is their size, and they follow each other
// in the content.
static luge_value_t take_value(jint type, jlong word, const char** content) {
    luge_value_t value = luge_int(word);
    if (type == LUGE_TEXT || type == LUGE_BYTES) {
        value = luge_bytes(*content, word);
        *content += word;
    }
    value.type = type;
    return value;
}

METHOD(jint, annotate, jbyteArray key_array, jint type, jlong word, jbyteArray content_array) {
    BORROW(key, key_array);
    BORROW(content, content_array);
    const char* next = content.bytes;
    const luge_value_t value = take_value(type, word, &next);
    return luge_annotate(key.bytes, &value);
}

// The names are the type's and then the fields', each with its terminator.
METHOD(jlong, eventType, jbyteArray names_array, jbyteArray types_array) {
    const jsize count = (*env)->GetArrayLength(env, types_array);
    BORROW(names, names_array);
    BORROW(types, types_array);
    if (!names.bytes || !types.bytes || count > LUGE_MAX_FIELDS) return 0;
    luge_field_t fields[LUGE_MAX_FIELDS];
    const char* name = names.bytes;
    for (jsize i = 0; i < count; i++) {
        name += strlen(name) + 1;
        fields[i] = (luge_field_t){name, types.bytes[i]};
    }
    return (jlong)luge_event_type(names.bytes, fields, count);
}

METHOD(jint, typedEvent, jlong type, jbyteArray types_array, jlongArray words_array,
       jbyteArray content_array) {
    const jsize count = (*env)->GetArrayLength(env, words_array);
    if (count > LUGE_MAX_FIELDS) return LUGE_ERROR_ARGUMENT;
    jlong words[LUGE_MAX_FIELDS];
    (*env)->GetLongArrayRegion(env, words_array, 0, count, words);
    BORROW(types, types_array);
    BORROW(content, content_array);
    if (!types.bytes || !content.bytes) return LUGE_ERROR_LIMIT;
    luge_value_t values[LUGE_MAX_FIELDS];
    const char* next = content.bytes;
    for (jsize i = 0; i < count; i++) values[i] = take_value(types.bytes[i], words[i], &next);
    return luge_typed_event((const luge_event_type_t*)type, values, count);
}

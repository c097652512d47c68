/* Records a call of HIP with its values. */
#include "adapters/hip/call.h"

#include "adapters/hip/kernel_names.h"

/* NOLINTBEGIN(performance-no-int-to-ptr): a call's words are its pointers too */

static uint64_t word_at(const registers_t* registers, const stack_words_t* stack, unsigned index) {
    const unsigned in_registers = sizeof registers->words / sizeof *registers->words;
    return index < in_registers ? registers->words[index] : stack->words[index - in_registers];
}

static void note_direction(luge_events_t* events, const char* key, int direction) {
    static const char* const names[] = {"hipMemcpyHostToHost", "hipMemcpyHostToDevice",
                                        "hipMemcpyDeviceToHost", "hipMemcpyDeviceToDevice",
                                        "hipMemcpyDefault"};
    if ((unsigned)direction < sizeof names / sizeof *names)
        luge_note_text(events, key, names[direction]);
    else
        luge_note_int(events, key, direction);
}

static void note_kernel(luge_events_t* events, const char* key, const void* handle) {
    const char* name = kernel_name(handle);
    if (name != NULL)
        luge_note_text(events, key, name);
    else
        luge_note_address(events, key, handle);
}

static void note_value(luge_events_t* events, const value_t* value, uint64_t word) {
    switch (value->type) {
        case AS_ADDRESS:
            luge_note_address(events, value->key, (const void*)word);
            break;
        case AS_SIZE:
            luge_note_uint(events, value->key, word);
            break;
        case AS_UNSIGNED:
            luge_note_uint(events, value->key, (uint32_t)word);
            break;
        case AS_HIGH_UNSIGNED:
            luge_note_uint(events, value->key, word >> 32);
            break;
        case AS_INT:
            luge_note_int(events, value->key, (int)word);
            break;
        case AS_DIRECTION:
            note_direction(events, value->key, (int)word);
            break;
        case AS_KERNEL:
            note_kernel(events, value->key, (const void*)word);
            break;
        case AS_NEW_ADDRESS:
            luge_note_address(events, value->key, *(const void**)word);
            break;
        case AS_NEW_INT:
            luge_note_int(events, value->key, *(const int*)word);
            break;
        case AS_NEW_KERNEL:
            note_kernel(events, value->key, *(const void**)word);
            break;
        case AS_NOTHING:
            break;
    }
}

/* The library knows the names of its own version. Asking for one leaves the thread's last error alone. */
static void note_error(luge_events_t* events, int error) {
    const char* (*error_name)(int) = error != 0 ? luge_adapter_symbol("hipGetErrorName") : NULL;
    const char* name = error == 0 ? "hipSuccess" : error_name != NULL ? error_name(error) : NULL;
    if (name != NULL)
        luge_note_text(events, "result", name);
    else
        luge_note_int(events, "result", error);
}

static uint64_t pass_on(void (*original)(void), const registers_t* registers, const stack_words_t* stack) {
    const uint64_t* w = registers->words;
    const double* r = registers->reals;
    return ((uint64_t(*)(HIP_PARAMETERS))original)(w[0], w[1], w[2], w[3], w[4], w[5], r[0], r[1], r[2], r[3],
                                                   *stack);
}

static bool is_output(value_type_t type) {
    return type == AS_NEW_ADDRESS || type == AS_NEW_INT || type == AS_NEW_KERNEL;
}

uint64_t trace_call(function_t* function, const registers_t* registers, const stack_words_t* stack) {
    luge_call_t call;
    luge_call_open(&call, &function->name, LUGE_KIND_GPU, "hip", function->text);
    const value_t* value = function->values;
    for (; value->type != AS_NOTHING && !is_output(value->type); value++)
        note_value(&call.events, value, word_at(registers, stack, value->word));
    luge_call_start(&call);
    const uint64_t result = pass_on(call.original, registers, stack);
    luge_call_stop(&call);
    if (function->gives_error) note_error(&call.events, (int)result);
    for (; value->type != AS_NOTHING && (int)result == 0; value++) {
        const uint64_t pointer = word_at(registers, stack, value->word);
        if (pointer == 0) continue;
        if (value->type == AS_NEW_KERNEL)
            remember_kernel(*(const void**)pointer, (const char*)word_at(registers, stack, value->word + 2));
        note_value(&call.events, value, pointer);
    }
    luge_call_end(&call);
    return result;
}

/* The compiler's code calls this for each kernel as a module loads. It is no event. */
LUGE_API uint64_t luge_wrap___hipRegisterFunction(HIP_PARAMETERS) {
    void (*original)(void) = luge_adapter_wrapped.original;
    const uint64_t result =
        pass_on(original, &(registers_t){{w0, w1, w2, w3, w4, w5}, {r0, r1, r2, r3}}, &stack);
    remember_kernel((const void*)w1, (const char*)w3);
    return result;
}

/* NOLINTEND(performance-no-int-to-ptr) */

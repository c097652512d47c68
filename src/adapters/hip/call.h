/* One wrapper for any function of HIP. It takes all the registers and stack words that an argument can lie in
 * and hands them on, so a call is never changed, even where a version of HIP has another signature than the
 * description of its values expects. None is variadic. */
#ifndef LUGE_ADAPTERS_HIP_CALL_H
#define LUGE_ADAPTERS_HIP_CALL_H

#include "adapters/wrapper.h"

/* The most that any function has is eight: an IPC handle, or the end of hipExtModuleLaunchKernel. */
typedef struct stack_words {
    uint64_t words[10];
} stack_words_t;

typedef struct registers {
    uint64_t words[6];
    double reals[4]; /* a float is the low half of one */
} registers_t;

#define HIP_PARAMETERS                                                                                  \
    uint64_t w0, uint64_t w1, uint64_t w2, uint64_t w3, uint64_t w4, uint64_t w5, double r0, double r1, \
        double r2, double r3, stack_words_t stack

typedef enum value_type {
    AS_NOTHING,
    AS_ADDRESS,
    AS_SIZE,
    AS_UNSIGNED,
    AS_INT,
    AS_HIGH_UNSIGNED, /* the y of a dim3 */
    AS_DIRECTION,
    AS_KERNEL,
    /* The AS_NEW_ types are read through the pointer, and only after the call has succeeded. */
    AS_NEW_ADDRESS,
    AS_NEW_INT,
    AS_NEW_KERNEL, /* the handle; the symbol is two words on */
} value_type_t;

typedef struct value {
    const char* key;
    value_type_t type;
    unsigned word; /* 0 to 5 are the integer registers, and the stack follows */
} value_t;

typedef struct function {
    const char* text;
    bool gives_error;      /* its result is a hipError_t */
    const value_t* values; /* up to one of AS_NOTHING */
    luge_name_t name;
} function_t;

uint64_t trace_call(function_t* function, const registers_t* registers, const stack_words_t* stack);

#define HIP_WRAPPER(symbol, text, gives_error, ...)                                                       \
    LUGE_API uint64_t luge_wrap_##symbol(HIP_PARAMETERS) {                                                \
        static const value_t values[] = {__VA_ARGS__{0}};                                                 \
        static function_t function = {text, gives_error, values};                                         \
        return trace_call(&function, &(registers_t){{w0, w1, w2, w3, w4, w5}, {r0, r1, r2, r3}}, &stack); \
    }

#endif

// Reading Java's byte arrays, which is how text comes too.
#pragma once

#include <jni.h>

struct Borrowed {
    JNIEnv* env;
    jbyteArray array;
    const char* bytes;  // null for a null array, or with an OutOfMemoryError pending
};

static inline struct Borrowed borrow(JNIEnv* env, jbyteArray array) {
    const int is_possible = array && !(*env)->ExceptionCheck(env);
    return (struct Borrowed){env, array,
                             is_possible ? (char*)(*env)->GetByteArrayElements(env, array, NULL) : NULL};
}

static inline void give_back(const struct Borrowed* borrowed) {
    JNIEnv* env = borrowed->env;
    if (borrowed->bytes)
        (*env)->ReleaseByteArrayElements(env, borrowed->array, (jbyte*)borrowed->bytes, JNI_ABORT);
}

// Until the end of the block.
#define BORROW(name, array) \
    __attribute__((cleanup(give_back))) const struct Borrowed name = borrow(env, array)

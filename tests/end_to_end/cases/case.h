// What the small test programs share: functions that stay functions, and work that cannot be optimised away.
#pragma once

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __cplusplus
#define PLAIN_NAME extern "C"
#else
#define PLAIN_NAME
#endif

// A function that is neither inlined, cloned, merged nor mangled.
#ifdef __clang__
#define FN PLAIN_NAME __attribute__((noinline, used))
#else
#define FN PLAIN_NAME __attribute__((noipa, used))
#endif

// A store to this after a call keeps the call from becoming a tail call.
static volatile long sink __attribute__((unused));

// Ends the program if the case could not set up what it is about.
#define REQUIRE(condition) \
    ((condition) ? (void)0 : (void)(fprintf(stderr, "line %d: not %s\n", __LINE__, #condition), _exit(99)))

// Waits for a child, and gives its status as a shell would.
static inline int status_of(pid_t child) {
    int status = 0;
    REQUIRE(child > 0 && waitpid(child, &status, __WALL) == child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

static inline pthread_t start_thread(void* (*routine)(void*), void* argument) {
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, routine, argument) == 0);
    return thread;
}

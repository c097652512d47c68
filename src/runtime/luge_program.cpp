#include "runtime/luge_program.h"

#include <fcntl.h>
#include <linux/limits.h>
#include <sched.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>

#include "luge/luge.h"
#include "runtime/bytes.h"
#include "runtime/environment.h"
#include "runtime/loader.h"
#include "runtime/sandbox/filters.h"
#include "runtime/system.h"

namespace luge::runtime {
namespace {

// Thread-local storage is scarce in a library that may be loaded late, so all threads share these buffers,
// and reuse them in turn.
char error_texts[16][1024];
std::atomic<uint32_t> errors_set;
__thread const char* own_error;

struct Run {
    const char* words[7];
    char pids[2][16];
    char program[2 * PATH_MAX];
    char answer[PATH_MAX];
    int pipe[2];
};

void try_program(Run& run, const char* folder, size_t folder_size, const char* rest) {
    if (folder_size + text_length(rest) >= sizeof run.program) return;
    copy_bytes(copy_bytes(run.program, folder, folder_size), rest, text_length(rest) + 1);
    sys(SYS_execve, run.program, run.words, environ);
}

// The library may have been unpacked into a folder of /tmp, where anyone could make a ../bin/luge.
void try_beside_library(Run& run) {
    const char* library = loader.library_path != nullptr ? loader.library_path : "";
    size_t folder_size = text_length(library);
    while (folder_size > 0 && library[folder_size - 1] != '/') folder_size--;
    static constexpr char kRest[] = "../bin/luge";
    if (folder_size == 0 || folder_size + sizeof kRest > sizeof run.program) return;
    copy_bytes(copy_bytes(run.program, library, folder_size), kRest, sizeof kRest);
    struct stat status;
    if (sys(SYS_stat, run.program, &status) != 0) return;
    const uid_t owner = status.st_uid;
    if (owner == 0 || owner == sys(SYS_getuid) ||
        (sys(SYS_stat, library, &status) == 0 && status.st_uid == owner))
        sys(SYS_execve, run.program, run.words, environ);
}

void try_path(Run& run) {
    const char* folder = last_value(environ, "PATH");
    while (folder != nullptr && *folder != 0) {
        size_t size = 0;
        while (folder[size] != 0 && folder[size] != ':') size++;
        if (folder[0] == '/') try_program(run, folder, size, "/luge");
        folder += size + (folder[size] == ':' ? 1 : 0);
    }
}

// The children share the caller's stack, so each goes straight into a function that never returns.
[[noreturn, gnu::noinline]] void become_luge(Run& run) {
    if (run.pipe[1] != STDOUT_FILENO) sys(SYS_dup2, run.pipe[1], STDOUT_FILENO);
    sys(SYS_fcntl, STDOUT_FILENO, F_SETFD, 0);
    if (const char* chosen = last_value(environ, "LUGE_PROGRAM"); chosen != nullptr && *chosen != 0) {
        try_program(run, "", 0, chosen);
    } else {
        try_beside_library(run);
        try_path(run);
    }
    for (;;) sys(SYS_exit_group, 1);
}

// An exec would make the child an ordinary one, which sends SIGCHLD. So the exec is left to a grandchild,
// which init adopts.
[[noreturn, gnu::noinline]] void start_grandchild(Run& run) {
    if (raw_syscall(SYS_clone, CLONE_VM | CLONE_VFORK) == 0) become_luge(run);
    for (;;) sys(SYS_exit_group, 0);
}

[[gnu::noinline]] void start(Run& run) {
    SignalsBlocked blocked;
    const long child = raw_syscall(SYS_clone, CLONE_VM | CLONE_VFORK);
    if (child == 0) start_grandchild(run);
    if (child > 0) sys(SYS_wait4, child, 0, __WCLONE, 0);
}

// An answer is `+` or `-`, text, and a zero. Returns false if the pipe ends before the zero.
bool read_answer(Run& run) {
    for (size_t size = 0; size < sizeof run.answer;) {
        const long got = sys(SYS_read, run.pipe[0], run.answer + size, sizeof run.answer - size);
        if (got == -EINTR) continue;
        if (got <= 0) return false;
        size += got;
        if (run.answer[size - 1] == 0) return true;
    }
    return false;
}

void copy_text(char* to, size_t room, const char* text) {
    const size_t length = text_length(text);
    *copy_bytes(to, text, length < room ? length : room - 1) = 0;
}

int fail(int status, const char* cause) {
    set_last_error(cause);
    return status;
}

int ask(Run& run) {
    if (sys(SYS_getuid) != sys(SYS_geteuid) || sys(SYS_getgid) != sys(SYS_getegid))
        return fail(LUGE_ERROR_RECORDER, "a program with raised privileges cannot start luge");
    // The recorder would inherit the filter, and know nothing of it.
    if (has_filters.load() && own_filters() != 0)
        return fail(LUGE_ERROR_RECORDER, "a thread with a seccomp filter cannot start luge");
    if (sys(SYS_pipe2, run.pipe, O_CLOEXEC) != 0)
        return fail(LUGE_ERROR_RECORDER, "cannot start luge: too many files are open");
    start(run);
    sys(SYS_close, run.pipe[1]);
    const bool has_answer = read_answer(run);
    sys(SYS_close, run.pipe[0]);
    if (!has_answer)
        return fail(LUGE_ERROR_RECORDER,
                    "cannot run the luge program: put it on PATH, or name it in LUGE_PROGRAM");
    return run.answer[0] == '+' ? LUGE_OK : fail(LUGE_ERROR_OUTPUT, run.answer + 1);
}

}  // namespace

int ask_luge(const char* task, const char* path, int recorder, char* answer, size_t size) {
    auto* run = reinterpret_cast<Run*>(map_private(sizeof(Run)));
    if (run == nullptr) return LUGE_ERROR_LIMIT;
    write_decimal(run->pids[0], sys(SYS_getpid));
    write_decimal(run->pids[1], recorder);
    const char* const words[] = {"luge", "--for-library", task, path, run->pids[0], run->pids[1]};
    copy_bytes(static_cast<void*>(run->words), static_cast<const void*>(words), sizeof words);
    const int status = ask(*run);
    if (status == LUGE_OK) copy_text(answer, size, run->answer + 1);
    sys(SYS_munmap, run, sizeof(Run));
    return status;
}

void set_last_error(const char* text) {
    auto& copy = error_texts[errors_set.fetch_add(1) % (sizeof error_texts / sizeof error_texts[0])];
    copy_text(copy, sizeof copy, text);
    own_error = copy;
}

const char* last_error() { return own_error != nullptr ? own_error : ""; }

}  // namespace luge::runtime

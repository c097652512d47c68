#include "runtime/exec.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "runtime/bytes.h"
#include "runtime/connection.h"
#include "runtime/environment.h"
#include "runtime/ring.h"
#include "runtime/safe_read.h"
#include "runtime/sandbox/filtered_calls.h"

namespace luge::runtime {
namespace {

using channel::ExecTarget;

constexpr int kMaxInterpreters = 4;  // the kernel's limit on scripts that run scripts

__thread Scratch scratch_without_slot;

bool gains_privileges(long file) {
    struct stat status;
    if (sys(SYS_fstat, file, &status) != 0) return false;
    return ((status.st_mode & S_ISUID) != 0 && status.st_uid != sys(SYS_getuid)) ||
           ((status.st_mode & S_ISGID) != 0 && status.st_gid != sys(SYS_getgid)) ||
           (sys(SYS_getuid) != 0 && sys(SYS_fgetxattr, file, "security.capability", 0, 0) > 0);
}

ExecTarget classify_program(long file, const Elf64_Ehdr& header) {
    if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != EM_X86_64) return ExecTarget::kForeign;
    if (gains_privileges(file)) return ExecTarget::kPrivileged;
    for (unsigned i = 0; i < header.e_phnum; i++) {
        Elf64_Phdr segment;
        if (sys(SYS_pread64, file, &segment, sizeof segment, header.e_phoff + i * sizeof segment) <= 0) break;
        if (segment.p_type != PT_INTERP) continue;
        static constexpr char kGlibcLoader[] = "ld-linux-x86-64.so.2";
        char end[sizeof kGlibcLoader];
        long got = sys(SYS_pread64, file, end, sizeof end, segment.p_offset + segment.p_filesz - sizeof end);
        return got == sizeof end && equal_bytes(end, kGlibcLoader, sizeof end) ? ExecTarget::kTraceable
                                                                               : ExecTarget::kForeign;
    }
    return ExecTarget::kStatic;
}

// Cuts a script's first line down to its interpreter.
const char* interpreter_of(char* line) {
    while (*line == ' ' || *line == '\t') line++;
    char* end = line;
    while (*end != 0 && *end != ' ' && *end != '\t' && *end != '\n') end++;
    *end = 0;
    return line;
}

// A file that cannot be read is taken to be an ordinary program.
ExecTarget classify_file(int folder, const char* path) {
    alignas(Elf64_Ehdr) char start[256];
    for (int level = 0; level <= kMaxInterpreters; level++) {
        bool given_open = path[0] == 0;
        long file =
            given_open ? folder : sys(SYS_openat, folder, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
        long size = file < 0 ? -1 : sys(SYS_pread64, file, start, sizeof start - 1, 0);
        const bool is_refused = file == kRefused || size == kRefused;
        bool is_program =
            size >= static_cast<long>(sizeof(Elf64_Ehdr)) && equal_bytes(start, ELFMAG, SELFMAG);
        ExecTarget target = is_program ? classify_program(file, *reinterpret_cast<Elf64_Ehdr*>(start))
                                       : ExecTarget::kTraceable;
        if (file >= 0 && !given_open) sys(SYS_close, file);
        if (is_refused) return ExecTarget::kOutOfReach;
        if (size <= 2 || !equal_bytes(start, "#!", 2)) return target;
        start[size] = 0;
        path = interpreter_of(start + 2);
        folder = AT_FDCWD;
    }
    return ExecTarget::kTraceable;
}

// Unlike `open`, `access` leaves out the capabilities that an exec drops. But it knows nothing of Landlock
// and the like, and neither tells of a file system that is mounted `noexec`.
bool can_map(const char* path, bool is_code) {
    const long access = sys(SYS_access, path, is_code ? R_OK : R_OK | W_OK);
    if (access != 0 && access != kRefused) return false;
    const long file = sys(SYS_openat, AT_FDCWD, path, (is_code ? O_RDONLY : O_RDWR) | O_CLOEXEC | O_NONBLOCK);
    if (file < 0) return file == -EMFILE;  // the exec is going to close some descriptors
    const long mapping =
        sys(SYS_mmap, 0, kPageSize, PROT_READ | (is_code ? PROT_EXEC : 0), MAP_PRIVATE, file, 0);
    if (mapping >= 0) sys(SYS_munmap, mapping, kPageSize);
    const bool has_contents = sys(SYS_lseek, file, 0, SEEK_END) > 0;
    sys(SYS_close, file);
    return has_contents && (mapping >= 0 || mapping == -ENOMEM);
}

bool is_same_id(long real_call, long effective_call) {
    const long real = sys(real_call);
    const long effective = sys(effective_call);
    return real == effective || real == kRefused || effective == kRefused;
}

// In a sandbox, or after a change of user, the next program may be unable to use Luge's files.
bool can_reach_luge() {
    return launcher.recorder_is_alive() && filters_allow_booting() && is_same_id(SYS_getuid, SYS_geteuid) &&
           is_same_id(SYS_getgid, SYS_getegid) && can_map(runtime_path(), true) &&
           can_map(channel_path(), false);
}

// Returns 0 if the file exists, or else an error. The kernel checks the pointer too, and gives EFAULT.
long look_for(int folder, const char* path) {
    const long result = sys(SYS_faccessat, folder, path, F_OK);
    if (result != kRefused) return result;
    struct stat status;
    return sys(SYS_newfstatat, folder, path, &status, 0);
}

}  // namespace

void before_exec(ThreadSlot* slot, int folder, const char* path, uint64_t& environment) {
    // A search of PATH tries many files that do not exist.
    static constexpr char kNoPath[] = "";
    if (path == nullptr) path = kNoPath;
    const long result = look_for(folder, path);
    const bool cannot_inspect = result == kRefused || !can_tell_readable() || !is_allowed(SYS_close, 3);
    if (result == kRefused && !is_readable(reinterpret_cast<uintptr_t>(path), 1)) path = "a program";
    if (result != 0 && result != kRefused && (result == -EFAULT || path[0] != 0)) return;

    // With an unreadable environment, the exec is going to fail.
    if (!cannot_inspect && environment != 0 && !is_readable(environment, sizeof(char*))) return;

    channel::Exec exec{.target = cannot_inspect ? ExecTarget::kOutOfReach : classify_file(folder, path),
                       .vfork_child = in_vfork_child() ? static_cast<int>(sys(SYS_getpid)) : 0};
    if (exec.target == ExecTarget::kTraceable && !can_reach_luge()) exec.target = ExecTarget::kOutOfReach;
    auto* entries = reinterpret_cast<char* const*>(environment);
    if (exec.target == ExecTarget::kTraceable && !has_variables(entries)) {
        if (char** extended = with_variables(entries, slot != nullptr ? slot->scratch : scratch_without_slot))
            environment = reinterpret_cast<uintptr_t>(extended);
        else
            exec.target = ExecTarget::kOutOfReach;
    }
    if (path[0] == 0) path = "a program";  // fexecve has only a descriptor
    if (slot != nullptr) send(*slot, channel::MessageType::kExec, exec, path, text_length(path));
}

}  // namespace luge::runtime

#include "recorder/launch/program_check.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cstdlib>
#include <optional>
#include <sstream>

#include "binary/elf_file.h"

namespace luge::recorder {
namespace {

namespace fs = std::filesystem;

constexpr int kMaxInterpreters = 4;  // the kernel's limit on scripts that run scripts

bool is_executable(const fs::path& path) {
    std::error_code ignored;
    return fs::is_regular_file(path, ignored) && access(path.c_str(), X_OK) == 0;
}

void check_runnable(const fs::path& path, const std::string& subject) {
    struct stat status {};
    if (stat(path.c_str(), &status) != 0) {
        const int cause = errno;
        const char* remedy =
            path.string().ends_with('\r') ? "save the script with Unix line endings" : "check the path";
        throw CannotRun(cause == ENOENT ? CannotRun::kNotFound : CannotRun::kNotExecutable,
                        fmt::format("cannot run {}: {}; {}", subject, errno_text(cause), remedy));
    }
    if (S_ISDIR(status.st_mode))
        throw CannotRun(CannotRun::kNotExecutable,
                        fmt::format("cannot run {}: it is a directory; name a program", subject));
    if (!is_executable(path)) {
        throw CannotRun(
            CannotRun::kNotExecutable,
            fmt::format("cannot run {}: it is not executable; if it is a program, `chmod +x` it", subject));
    }
}

// The loader ignores preloading in a program that gains privileges.
void check_privileges(const fs::path& path, const std::string& subject) {
    struct stat status {};
    struct statvfs mount {};
    if (stat(path.c_str(), &status) != 0 ||
        (statvfs(path.c_str(), &mount) == 0 && (mount.f_flag & ST_NOSUID) != 0))
        return;
    const char* kind = nullptr;
    if ((status.st_mode & S_ISGID) != 0 && status.st_gid != getgid()) kind = "is setgid";
    if ((status.st_mode & S_ISUID) != 0 && status.st_uid != getuid()) kind = "is setuid";
    if (getuid() != 0 && getxattr(path.c_str(), "security.capability", nullptr, 0) > 0)
        kind = "has file capabilities";
    if (kind == nullptr) return;
    throw Error(
        "cannot trace {}: it {}, so the system refuses to load Luge into it; trace a plain copy of the "
        "file, or run luge as its owner",
        subject, kind);
}

// Returns whether the runtime can be loaded into the program.
bool check_elf(const fs::path& path, const std::string& subject, std::string_view start, bool is_sampled) {
    if (start.size() > EI_CLASS && start[EI_CLASS] == ELFCLASS32)
        throw Error(
            "cannot trace {}: it is a 32-bit program; Luge traces x86-64 programs, so build it with -m64",
            subject);
    std::optional<binary::ElfFile> file;
    try {
        file.emplace(path);
    } catch (const Error& error) {
        throw CannotRun(CannotRun::kNotExecutable,
                        fmt::format("{}; build or install it again", error.what()));
    }
    if (file->is_static()) {
        if (is_sampled) return false;
        throw Error(
            "cannot trace {}: it is statically linked, and Luge enters a program through the dynamic "
            "loader; link it without -static, or let it be sampled",
            subject);
    }
    if (file->soname().starts_with("ld-linux"))
        throw Error("cannot trace {}: it is the dynamic loader; name the program itself", subject);
    if (file->interpreter().empty()) {
        throw Error("cannot trace {}: it is a shared library; name a program that uses it", subject);
    }
    check_runnable(file->interpreter(), fmt::format("{}, the loader of {}", file->interpreter(), subject));
    const bool uses_glibc = file->interpreter().ends_with("ld-linux-x86-64.so.2");
    if (!uses_glibc && !is_sampled)
        throw Error(
            "cannot trace {}: its loader is {}; Luge needs a program built for glibc, unless it is sampled",
            subject, file->interpreter());
    return uses_glibc;
}

}  // namespace

fs::path search_path(const std::string& name) {
    if (name.find('/') != std::string::npos) return name;
    const char* listed = std::getenv("PATH");
    std::istringstream folders(std::string(listed != nullptr ? listed : "/bin:/usr/bin") + ':');
    std::optional<fs::path> unusable;
    for (std::string folder; std::getline(folders, folder, ':');) {
        fs::path candidate = fs::path(folder.empty() ? "." : folder) / name;
        if (is_executable(candidate)) return candidate;
        if (!unusable && !name.empty() && access(candidate.c_str(), F_OK) == 0) unusable = candidate;
    }
    if (unusable) return *unusable;
    std::string remedy = "check the name, or give its path";
    if (name.find(' ') != std::string::npos) remedy = "give its words without quotes, or run it by `sh -c`";
    if (is_executable(name)) remedy = fmt::format("write ./{} for the one in this folder", name);
    throw CannotRun(CannotRun::kNotFound,
                    fmt::format("cannot run '{}': not found in PATH; {}", name, remedy));
}

FoundProgram find_traceable_program(const std::string& name, bool is_sampled) {
    fs::path program = search_path(name);
    fs::path path = program;
    std::string subject = path.string();
    for (int level = 0; level <= kMaxInterpreters; level++) {
        check_runnable(path, subject);
        std::string start(256, '\0');
        start.resize(File(open(path.c_str(), O_RDONLY | O_CLOEXEC)).read_at(0, start));
        if (!start.starts_with("#!")) {
            check_privileges(path, subject);
            return {program, !start.starts_with(ELFMAG) || check_elf(path, subject, start, is_sampled)};
        }
        size_t first = std::min(start.find_first_not_of(" \t", 2), start.size());
        path = start.substr(first, start.find_first_of(" \t\n", first) - first);
        if (path.empty()) break;  // the shell runs it
        subject = fmt::format("{}, the interpreter of {}", path.string(), program.string());
    }
    return {program};
}

}  // namespace luge::recorder

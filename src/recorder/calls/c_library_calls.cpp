#include "recorder/calls/c_library_calls.h"

#include <cstdio>

#include "patch/x86_64/code_search.h"
#include "trace/arguments.h"

namespace luge::recorder {
namespace {

using Role = channel::CallRole;
using Type = Parameter::Type;
using trace::Activity;

Parameter value(std::string_view key, Type type, uint8_t word, uint8_t size = 8) {
    return {std::string(key), type, word, size};
}
Parameter number(std::string_view key, uint8_t word) { return value(key, Type::kSigned, word, sizeof(int)); }
Parameter descriptor(uint8_t word = 0) { return value("fd", Type::kDescriptor, word, sizeof(int)); }
Parameter bytes(uint8_t word = 2) { return value(trace::kBytesKey, Type::kUnsigned, word); }
Parameter offset(uint8_t word) { return value("offset", Type::kSigned, word); }
Parameter object(std::string_view key) { return value(key, Type::kObject, 0); }
Parameter derived(std::string_view key) { return value(key, Type::kOptional, Parameter::kDerived); }

struct KnownCall {
    std::vector<std::string_view> symbols;
    Activity activity;
    Role role;
    std::vector<Parameter> parameters;
    std::optional<Parameter> result;
};

std::vector<KnownCall> input_and_output() {
    const Parameter status = value(trace::kResultKey, Type::kOrErrno, 0, sizeof(int));
    const Parameter size = value(trace::kResultKey, Type::kOrErrno, 0);
    const Parameter path = value(trace::kPathKey, Type::kText, 0);
    const Parameter flags = value("flags", Type::kOpenFlags, 1, sizeof(int));
    std::vector<KnownCall> calls;
    auto add = [&](std::vector<std::string_view> symbols, Role role, std::vector<Parameter> parameters,
                   const Parameter& result) {
        calls.push_back({std::move(symbols), Activity::kInputOutput, role, std::move(parameters), result});
    };
    // The streams of stdio may use the variants that cannot be cancelled.
    add({"read", "write", "__read_nocancel", "__write_nocancel", "recv", "recvfrom", "send"},
        Role::kUsesDescriptor, {descriptor(), bytes()}, size);
    add({"pread", "pwrite"}, Role::kUsesDescriptor, {descriptor(), bytes(), offset(3)}, size);
    add({"readv", "writev"}, Role::kUsesDescriptor, {descriptor(), number("buffers", 2)}, size);
    add({"preadv", "pwritev", "preadv2", "pwritev2"}, Role::kUsesDescriptor,
        {descriptor(), number("buffers", 2), offset(3)}, size);
    add({"sendto"}, Role::kUsesDescriptor,
        {descriptor(), bytes(), value(trace::kPeerKey, Type::kSocketAddress, 4)}, size);
    add({"sendmsg", "recvmsg"}, Role::kUsesDescriptor, {descriptor()}, size);
    add({"sendmmsg", "recvmmsg"}, Role::kUsesDescriptor, {descriptor(), number("messages", 2)}, status);
    add({"sendfile"}, Role::kUsesDescriptor, {descriptor(), number("from_fd", 1), bytes(3)}, size);
    add({"splice", "copy_file_range"}, Role::kUsesDescriptor, {descriptor(), number("to_fd", 2), bytes(4)},
        size);
    add({"fsync", "fdatasync", "syncfs", "sync_file_range", "flock"}, Role::kUsesDescriptor, {descriptor()},
        status);
    add({"ftruncate"}, Role::kUsesDescriptor, {descriptor(), bytes(1)}, status);
    add({"fallocate"}, Role::kUsesDescriptor, {descriptor(), bytes(3), offset(2)}, status);
    add({"open", "__open_nocancel"}, Role::kOpens, {path, flags}, status);
    add({"creat"}, Role::kOpens, {path}, status);
    add({"openat"}, Role::kOpens,
        {value(trace::kPathKey, Type::kText, 1), value("flags", Type::kOpenFlags, 2, sizeof(int))}, status);
    add({"close", "__close_nocancel"}, Role::kChangesDescriptor, {number("fd", 0)}, status);
    add({"connect"}, Role::kChangesDescriptor,
        {number("fd", 0), value(trace::kPeerKey, Type::kSocketAddress, 1)}, status);
    add({"accept", "accept4"}, Role::kAccepts, {descriptor()}, status);
    add({"poll"}, Role::kPlain, {number("fds", 1), number("timeout_ms", 2)}, status);
    add({"ppoll"}, Role::kPlain, {number("fds", 1)}, status);
    add({"select", "pselect"}, Role::kPlain, {number("nfds", 0)}, status);
    add({"epoll_wait", "epoll_pwait"}, Role::kPlain, {number("fd", 0), number("timeout_ms", 3)}, status);
    add({"epoll_pwait2"}, Role::kPlain, {number("fd", 0)}, status);
    add({"mmap"}, Role::kMapsDescriptor, {bytes(1), descriptor(4)},
        value(trace::kResultKey, Type::kAddress, 0));
    add({"munmap", "msync"}, Role::kPlain, {value("address", Type::kAddress, 0), bytes(1)}, status);
    return calls;
}

std::vector<KnownCall> sleeps_and_waits() {
    const Parameter status = value(trace::kResultKey, Type::kOrErrno, 0, sizeof(int));
    const Parameter code = value(trace::kErrorKey, Type::kErrorCode, 0, sizeof(int));
    const Parameter holder = derived(trace::kHolderKey);
    const Parameter requested = derived(trace::kRequestedKey);
    return {
        {{"sleep"},
         Activity::kSleep,
         Role::kPlain,
         {value(trace::kRequestedKey, Type::kSeconds, 0, sizeof(int))},
         status},
        {{"usleep"},
         Activity::kSleep,
         Role::kPlain,
         {value(trace::kRequestedKey, Type::kMicroseconds, 0, sizeof(int))},
         status},
        {{"nanosleep"}, Activity::kSleep, Role::kSleeps, {requested}, status},
        {{"clock_nanosleep"}, Activity::kSleep, Role::kSleepsOnClock, {requested}, code},
        {{"wait4"}, Activity::kJoin, Role::kPlain, {number("pid", 0)}, status},
        {{"waitid"}, Activity::kJoin, Role::kPlain, {number("pid", 1)}, status},
        {{"pthread_join", "pthread_timedjoin_np", "pthread_clockjoin_np"},
         Activity::kJoin,
         Role::kJoins,
         {derived(trace::kThreadKey)},
         code},
        {{"pthread_mutex_timedlock", "pthread_mutex_clocklock"},
         Activity::kLock,
         Role::kLocksMutex,
         {object("mutex"), holder},
         code},
        {{"pthread_rwlock_rdlock", "pthread_rwlock_timedrdlock", "pthread_rwlock_clockrdlock"},
         Activity::kLock,
         Role::kLocksForReading,
         {object("rwlock"), holder},
         code},
        {{"pthread_rwlock_wrlock", "pthread_rwlock_timedwrlock", "pthread_rwlock_clockwrlock"},
         Activity::kLock,
         Role::kLocksForWriting,
         {object("rwlock"), holder},
         code},
        {{"pthread_rwlock_unlock"}, Activity::kUnlock, Role::kWakesUp, {object("rwlock")}, code},
        {{"pthread_cond_wait", "pthread_cond_timedwait", "pthread_cond_clockwait"},
         Activity::kWait,
         Role::kWaitsForWakeUp,
         {object("condition")},
         code},
        {{"pthread_cond_signal"}, Activity::kSignal, Role::kWakesUp, {object("condition")}, code},
        {{"pthread_cond_broadcast"}, Activity::kBroadcast, Role::kWakesUp, {object("condition")}, code},
        {{"sem_wait", "sem_timedwait", "sem_clockwait"},
         Activity::kWait,
         Role::kTakesFromSemaphore,
         {object("semaphore")},
         status},
        {{"sem_post"}, Activity::kSignal, Role::kWakesUp, {object("semaphore")}, status},
        {{"pthread_barrier_wait"}, Activity::kBarrier, Role::kPlain, {object("barrier")}, std::nullopt},
        {{"__lll_lock_wait_private"},
         Activity::kLock,
         Role::kWaitsForInternalLock,
         {object("lock"), holder},
         std::nullopt},
        {{"__lll_lock_wake_private"}, Activity::kUnlock, Role::kPlain, {object("lock")}, std::nullopt},
        {{"syscall"},
         Activity::kNone,
         Role::kCallsByNumber,
         {value("futex", Type::kObject, 1)},
         value(trace::kResultKey, Type::kOrErrno, 0)},
    };
}

Signature signature_of(const KnownCall& call, std::string_view name) {
    constexpr std::string_view kUncancellable = "_nocancel";
    if (name.ends_with(kUncancellable)) name = name.substr(2, name.size() - 2 - kUncancellable.size());
    Signature signature{.name = std::string(name),
                        .activity = call.activity,
                        .shape = {.role = call.role},
                        .parameters = call.parameters};
    if (call.result) signature.results = {*call.result};
    channel::CallShape& shape = signature.shape;
    // The runtime and the recorder both look at the operation of a futex call.
    if (call.role == Role::kCallsByNumber) shape.integers = 4;
    for (Parameter& parameter : signature.parameters) {
        if (parameter.word == Parameter::kDerived) continue;
        const bool has_size = parameter.type == Type::kSocketAddress;
        shape.integers = std::max<uint8_t>(shape.integers, parameter.word + (has_size ? 2 : 1));
        if (has_size) shape.address_word = parameter.word;
        if (parameter.type == Type::kText)
            parameter.fetch = add_fetch(
                {.value = {.base = parameter.word, .size = sizeof(uint64_t)}, .form = channel::Fetch::kText},
                signature.fetches_at_entry);
    }
    return signature;
}

void add_mutex_calls(const binary::ElfFile& library,
                     const std::multimap<std::string_view, patch::CodeRange>& exports, bool times_mutexes,
                     Signatures& signatures) {
    const auto lock = exports.find("pthread_mutex_lock");
    const auto unlock = exports.find("pthread_mutex_unlock");
    if (lock == exports.end() || unlock == exports.end()) return;
    const Parameter code = value(trace::kErrorKey, Type::kErrorCode, 0, sizeof(int));
    KnownCall locking{
        {}, Activity::kLock, Role::kLocksMutex, {object("mutex"), derived(trace::kHolderKey)}, code};
    const std::optional<uint32_t> wait = patch::system_call_helper_of(library, lock->second);
    if (times_mutexes || !wait) {
        signatures[lock->second.address] = signature_of(locking, lock->first);
    } else {
        // Robust mutexes, and those that pass on priority, have code of their own.
        for (uint32_t special : patch::jump_targets_outside(library, lock->second))
            signatures[special] = signature_of(locking, lock->first);
        locking = {{}, Activity::kLock, Role::kWaitsForMutex, locking.parameters, std::nullopt};
        signatures[*wait] = signature_of(locking, lock->first);
    }
    const KnownCall unlocking{{}, Activity::kUnlock, Role::kPlain, {object("mutex")}, std::nullopt};
    if (const std::optional<uint32_t> wake = patch::system_call_helper_of(library, unlock->second))
        signatures[*wake] = signature_of(unlocking, times_mutexes ? "__lll_lock_wake" : unlock->first);
}

}  // namespace

Signatures c_library_calls(const binary::ElfFile& library, bool times_mutexes) {
    std::multimap<std::string_view, patch::CodeRange> exports;
    for (const binary::Symbol& symbol : library.dynamic_symbols()) {
        if (symbol.is_function())
            exports.insert(
                {symbol.name, {static_cast<uint32_t>(symbol.address), static_cast<uint32_t>(symbol.size)}});
    }
    Signatures signatures;
    for (const std::vector<KnownCall>& calls : {input_and_output(), sleeps_and_waits()}) {
        for (const KnownCall& call : calls) {
            // Old versions of a symbol are thin layers over the default one.
            for (std::string_view symbol : call.symbols) {
                const auto [first, end] = exports.equal_range(symbol);
                if (first == end) continue;
                const bool has_versions = first->second.address != std::prev(end)->second.address;
                signatures.try_emplace(
                    has_versions ? library.find_export(symbol).value_or(0) : first->second.address,
                    signature_of(call, symbol));
            }
        }
    }
    add_mutex_calls(library, exports, times_mutexes, signatures);
    return signatures;
}

std::string_view stream_with_lock_at(const binary::ElfFile& library, uint64_t address) {
    for (std::string_view stream : {"stdin", "stdout", "stderr"}) {
        const std::optional<uint64_t> file = library.find_export(fmt::format("_IO_2_1_{}_", stream));
        if (!file) continue;
        for (const binary::Relocation& relocation : library.relocations()) {
            if (relocation.address == *file + offsetof(FILE, _lock) &&
                static_cast<uint64_t>(relocation.addend) == address)
                return stream;
        }
    }
    return {};
}

}  // namespace luge::recorder

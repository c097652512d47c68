#include "runtime/tracers.h"

#include <linux/limits.h>
#include <sys/wait.h>

#include "runtime/labels.h"
#include "runtime/locks.h"
#include "runtime/luge_program.h"
#include "runtime/modules.h"
#include "runtime/ring.h"
#include "runtime/ring_access.h"

namespace luge::runtime {
namespace {

using channel::Closing;

static_assert(LUGE_MAX_TRACERS == kMaxConnections - 1);

struct Tracer {
    Connection connection;
    luge_tracer_t handle;  // modulo kMaxConnections, it is the connection's index
    int pid;               // of the process that opened it; the child of a fork only takes part
    bool is_open;
    bool is_awaited;  // by a thread that has closed it
    Tracer* next;
    char channel[PATH_MAX];
};

std::atomic<luge_tracer_t> open_handles[kMaxConnections];
// `newest`, `tracers_opened` and `has_exit_hooks` change under the control lock. A closed tracer stays in the
// list while any thread still has its slot.
std::atomic<Tracer*> newest;
luge_tracer_t tracers_opened;
bool has_exit_hooks;

int own_pid() { return static_cast<int>(sys(SYS_getpid)); }

void free_closed_tracers() {
    Tracer* kept = nullptr;
    for (Tracer* tracer = newest.load(); tracer != nullptr;) {
        Tracer* next = tracer->next;
        if (tracer->is_open || tracer->is_awaited || tracer->pid != own_pid() ||
            !release_buffers(tracer->connection)) {
            kept = tracer;
        } else {
            if (kept != nullptr)
                kept->next = next;
            else
                newest.store(next);
            tracer->connection.unmap();
            sys(SYS_munmap, tracer, sizeof(Tracer));
        }
        tracer = next;
    }
}

void ask_to_finish(const Connection& connection, Closing closing) {
    connection.shared_state->closing.store(closing);
    connection.wake_recorder();
}

void wait_for_recorder(const Connection& connection) {
    const std::atomic<uint32_t>& owner = connection.control->recorder.owner;
    for (uint32_t seen = owner.load(); connection.recorder_is_alive(); seen = owner.load())
        wait_while_equal(owner, seen);
}

int connect(Tracer& tracer, const char* path, bool is_private) {
    const int status =
        ask_luge(is_private ? "ppaml" : "record", path, 0, tracer.channel, sizeof tracer.channel);
    if (status != LUGE_OK) return status;
    if (!tracer.connection.open(tracer.channel)) {
        set_last_error("the luge program is of another version than the library, or has died");
        return LUGE_ERROR_RECORDER;
    }
    if (start_threads(tracer.connection)) return LUGE_OK;
    ask_to_finish(tracer.connection, {Closing::Cause::kClosed});
    tracer.connection.unmap();
    return LUGE_ERROR_LIMIT;
}

// Afterwards no thread starts to write to the tracer's channel.
void disconnect(Tracer& tracer) {
    const unsigned connection_index = tracer.connection.index;
    tracer.is_open = false;
    open_handles[connection_index].store(0);
    remove_connection(connection_index);
    while (locks().users[connection_index].load() != 0) pause_briefly();
    for_each_slot(tracer.connection, [](ThreadSlot& slot) { slot.is_fast.store(false); });
    forget_label_ids(connection_index);
}

int verdict_of(const Connection& connection) {
    const channel::Verdict& verdict = connection.control->verdict;
    if (verdict.result.load() == channel::Verdict::Result::kComplete) return LUGE_OK;
    const bool has_failed = verdict.result.load() == channel::Verdict::Result::kFailed;
    set_last_error(has_failed ? verdict.cause
                              : "the recorder has died; reading the trace salvages what it had");
    return has_failed ? LUGE_ERROR_OUTPUT : LUGE_ERROR_RECORDER;
}

}  // namespace

luge_tracer_t open_tracer(const char* path, bool is_private) {
    if (!make_locks()) return LUGE_ERROR_LIMIT;
    SignalsBlocked blocked;
    Locked locked(locks().control);
    unsigned connection_index = 1;
    while (connection_index < kMaxConnections && open_handles[connection_index].load() != 0)
        connection_index++;
    auto* tracer =
        connection_index < kMaxConnections ? reinterpret_cast<Tracer*>(map_private(sizeof(Tracer))) : nullptr;
    if (tracer == nullptr) return LUGE_ERROR_LIMIT;
    tracer->connection.index = connection_index;
    tracer->pid = own_pid();
    if (const int status = connect(*tracer, path, is_private); status != LUGE_OK) {
        sys(SYS_munmap, tracer, sizeof(Tracer));
        return status;
    }
    // This also tells the recorder of the process, before any child of it can.
    ThreadSlot* slot = acquire_slot(tracer->connection);
    if (slot != nullptr && connection_at(0) == nullptr && !has_exit_hooks)
        has_exit_hooks = hook_c_library(*slot);
    tracer->handle = ++tracers_opened * kMaxConnections + connection_index;
    tracer->is_open = true;
    tracer->next = newest.load();
    newest.store(tracer);
    add_connection(tracer->connection, is_private);
    open_handles[connection_index].store(tracer->handle);
    free_closed_tracers();
    return tracer->handle;
}

int close_tracer(luge_tracer_t handle) {
    if (connections_of(handle) == 0) return LUGE_ERROR_CLOSED;
    Tracer* tracer = nullptr;
    {
        SignalsBlocked blocked;
        Locked locked(locks().control);
        if (connections_of(handle) == 0) return LUGE_ERROR_CLOSED;
        for (tracer = newest.load(); tracer->handle != handle;) tracer = tracer->next;
        disconnect(*tracer);
        if (tracer->pid != own_pid()) {
            if (tracer->connection.recorder_is_alive()) return LUGE_OK;
            set_last_error(
                "the trace ended with the process that opened it; this one needs a tracer of its own");
            return LUGE_ERROR_CLOSED;
        }
        tracer->is_awaited = true;
        ask_to_finish(tracer->connection, {Closing::Cause::kClosed});
    }
    wait_for_recorder(tracer->connection);
    const int status = verdict_of(tracer->connection);

    SignalsBlocked blocked;
    Locked locked(locks().control);
    const unsigned connection_index = tracer->connection.index;
    if (const ThreadSlot* own = luge_thread_slots[connection_index];
        own != nullptr && own->connection == &tracer->connection)
        leave_slot(connection_index);
    tracer->is_awaited = false;
    free_closed_tracers();
    return status;
}

bool has_open_tracer() {
    for (const std::atomic<luge_tracer_t>& handle : open_handles)
        if (handle.load() != 0) return true;
    return false;
}

void forget_exit_hooks() { has_exit_hooks = false; }

ConnectionSet connections_of(luge_tracer_t tracer) {
    const unsigned connection_index = static_cast<uint64_t>(tracer) % kMaxConnections;
    return tracer > 0 && open_handles[connection_index].load(std::memory_order_relaxed) == tracer
               ? 1U << connection_index
               : 0;
}

int main_recorder() {
    if ((public_connections() & 1) != 0) return launcher.recorder_pid();
    if (newest.load() == nullptr) return 0;
    SignalsBlocked blocked;
    Locked locked(locks().control);
    for (const Tracer* tracer = newest.load(); tracer != nullptr; tracer = tracer->next)
        if ((connections_of(tracer->handle) & public_connections()) != 0)
            return tracer->connection.recorder_pid();
    return 0;
}

void tell_tracers_of_exit(channel::Exit exit) {
    if (newest.load() == nullptr) return;
    Locked locked(locks().control);
    const bool aborts = exit.function == channel::ExitFunction::kAbort;
    const bool is_last = aborts || exit.function == channel::ExitFunction::kImmediateExit;
    for (Tracer* tracer = newest.load(); tracer != nullptr; tracer = tracer->next) {
        // The child of a vfork is skipped, and so is the child of a fork that has recorded nothing.
        if (!tracer->is_open || tracer->connection.process->pid != own_pid()) continue;
        if (ThreadSlot* slot = acquire_slot(tracer->connection))
            send(*slot, channel::MessageType::kExit, exit);
        if (!is_last || tracer->pid != own_pid()) continue;
        disconnect(*tracer);
        ask_to_finish(tracer->connection,
                      {Closing::Cause::kProcessEnds, aborts ? SIGABRT : W_EXITCODE(exit.code, 0)});
    }
    for (Tracer* tracer = newest.load(); is_last && tracer != nullptr; tracer = tracer->next)
        if (tracer->pid == own_pid()) wait_for_recorder(tracer->connection);
}

}  // namespace luge::runtime

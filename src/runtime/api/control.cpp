// What luge.h has for pausing, kinds, thread names, snapshots and tracers.
#include "runtime/bytes.h"
#include "runtime/labels.h"
#include "runtime/locks.h"
#include "runtime/luge_program.h"
#include "runtime/ring.h"
#include "runtime/ring_access.h"
#include "runtime/tracers.h"

namespace luge::runtime {
namespace {

using channel::Switched;

template <typename Write>
void for_each_public_slot(Write write) {
    for_each_connection(public_connections(), [&](unsigned connection_index) {
        if (const RingAccess access(connection_index); access.slot() != nullptr) write(*access.slot());
    });
}

void report(Switched switched) {
    for_each_public_slot([&](ThreadSlot& slot) {
        send(slot, channel::MessageType::kSwitched, channel::Switch{switched, chosen_kinds()});
        if (switched != Switched::kThreadPaused && switched != Switched::kThreadResumed) return;
        slot.is_paused = switched == Switched::kThreadPaused;
        slot.counters = nullptr;
    });
}

// `change` returns whether it has changed anything.
template <typename Change>
int switch_process(Switched switched, Change change) {
    if (!make_locks()) return LUGE_ERROR_LIMIT;
    bool has_changed = false;
    {
        SignalsBlocked blocked;
        Locked locked(locks().control);
        has_changed = change();
    }
    if (has_changed) report(switched);
    return LUGE_OK;
}

int set_paused(luge_scope_t scope, bool paused) {
    using Mode = ThreadSettings::Mode;
    if (scope == LUGE_PROCESS) {
        return switch_process(paused ? Switched::kProcessPaused : Switched::kProcessResumed,
                              [&] { return pause_process(paused); });
    }
    if (scope != LUGE_THIS_THREAD && scope != LUGE_NEW_THREADS) return LUGE_ERROR_ARGUMENT;
    const bool was_paused = thread_is_paused();  // so that LUGE_NEW_THREADS no longer affects it
    if (scope == LUGE_NEW_THREADS) {
        new_threads_are_paused.store(paused);
    } else if (paused != was_paused) {
        thread_settings.mode = paused ? Mode::kPaused : Mode::kRecording;
        report(paused ? Switched::kThreadPaused : Switched::kThreadResumed);
    }
    return LUGE_OK;
}

bool is_word(Text word, const char* name) {
    return word.size == text_length(name) && equal_bytes(word.bytes, name, word.size);
}

bool add_kind(Text word, luge_kinds_t& kinds) {
    static constexpr const char* kNames[kKindCount] = {"function", "library", "phase",   "custom",
                                                       "typed",    "sched",   "counter", "mpi",
                                                       "openmp",   "gpu",     "python"};
    for (; word.size > 0 && word.bytes[0] == ' '; word.size--) word.bytes++;
    while (word.size > 0 && word.bytes[word.size - 1] == ' ') word.size--;
    luge_kinds_t named = is_word(word, "all") ? LUGE_KINDS_ALL : 0;
    for (unsigned kind = 0; kind < kKindCount; kind++)
        if (is_word(word, kNames[kind])) named = 1U << kind;
    kinds |= named;
    return named != 0 || is_word(word, "none");
}

}  // namespace
}  // namespace luge::runtime

using namespace luge::runtime;

const char* luge_status_text(int status) {
    static constexpr const char* kTexts[] = {"success",
                                             "an argument is null or makes no sense",
                                             "there is no start for this stop",
                                             "the tracer is not open",
                                             "a limit has been reached",
                                             "the recorder could not be started, or has died",
                                             "the trace cannot be written"};
    return status <= LUGE_OK && status >= LUGE_ERROR_OUTPUT ? kTexts[-status] : "an unknown status";
}

const char* luge_last_error() { return last_error(); }

int luge_name_thread(const char* name) {
    if (name == nullptr) return LUGE_ERROR_ARGUMENT;
    // A label is a copy that lasts, for the tracers that are yet to be opened.
    const Label* copy = find_label({luge::channel::LabelSort::kMark, text_of(name)});
    if (copy == nullptr) return LUGE_ERROR_LIMIT;
    thread_settings.name = copy;
    for_each_public_slot(send_own_name);
    return LUGE_OK;
}

int luge_parse_kinds(const char* list, luge_kinds_t* kinds) {
    if (list == nullptr || kinds == nullptr) return LUGE_ERROR_ARGUMENT;
    luge_kinds_t parsed = 0;
    for (const char* word = list;; word++) {
        size_t size = 0;
        while (word[size] != 0 && word[size] != ',') size++;
        if (!add_kind({word, size}, parsed)) return LUGE_ERROR_ARGUMENT;
        word += size;
        if (*word == 0) break;
    }
    *kinds = parsed;
    return LUGE_OK;
}

luge_kinds_t luge_kinds() { return chosen_kinds(); }

int luge_set_kinds(luge_kinds_t kinds) {
    if ((kinds & ~LUGE_KINDS_ALL) != 0) return LUGE_ERROR_ARGUMENT;
    return switch_process(Switched::kKindsChanged, [&] {
        const bool differs = kinds != chosen_kinds();
        choose_kinds(kinds);
        return differs;
    });
}

int luge_is_recording(luge_kinds_t kinds) {
    for (kinds &= LUGE_KINDS_ALL; kinds != 0; kinds &= kinds - 1)
        if (listeners_of(kinds) != 0) return 1;
    return 0;
}

int luge_is_attached() { return public_connections() != 0 ? 1 : 0; }

int luge_pause(luge_scope_t scope) { return set_paused(scope, true); }

int luge_resume(luge_scope_t scope) { return set_paused(scope, false); }

int luge_snapshot(const char* path) {
    if (path == nullptr || *path == 0) return LUGE_ERROR_ARGUMENT;
    const int recorder = main_recorder();
    char no_answer[1];
    return recorder != 0 ? ask_luge("snapshot", path, recorder, no_answer, sizeof no_answer)
                         : LUGE_ERROR_CLOSED;
}

luge_tracer_t luge_tracer_open(const char* path) {
    if (path == nullptr || *path == 0) return LUGE_ERROR_ARGUMENT;
    return open_tracer(path, false);
}

luge_tracer_t luge_ppaml_tracer_open(const char* base) {
    if (base == nullptr || *base == 0) return LUGE_ERROR_ARGUMENT;
    return open_tracer(base, true);
}

int luge_tracer_close(luge_tracer_t tracer) { return close_tracer(tracer); }

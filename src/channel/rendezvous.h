// How `luge record --pid` has the runtime change a program that is running.
//
// Luge stops the threads with ptrace, saves each one's registers in a SavedContext on its stack, sends it to
// the runtime, and lets go of it. The last to arrive runs the command while the others wait, and then each
// returns by itself. So no thread depends on Luge from the moment that it is sent: if the others never come,
// those that have arrived give up and go back.
#pragma once

#include <sys/syscall.h>
#include <sys/ucontext.h>

#include <cstdint>

namespace luge::channel {

inline constexpr const char* kRendezvousSymbol = "luge_rendezvous";
inline constexpr const char* kJoinSymbol = "luge_join_rendezvous";
// An array of pointers to saved program counters, such as a SavedContext has, for the contexts that lie on no
// thread's stack.
inline constexpr const char* kHiddenPcSlotsSymbol = "luge_hidden_pc_slots";
inline constexpr uint32_t kMaxHiddenPcSlots = 16384;

enum class Command : uint32_t {
    kPrepare,  // opens the channel and maps the stubs; one thread is enough for this
    kAttach,   // patches the code
    kRestore,  // puts the original code back
    kRelease,  // unmaps the stubs and the channel
};

enum class Outcome : uint32_t {
    kDone,
    // Some thread was stopped where the command is not safe, so Luge tries again.
    kInLoader,
    kInLugesCode,
    kInRobustMutex,
    // The same command would fail again.
    kAlreadyTraced,
    kHasOwnTracer,
    kHasLeftovers,  // a recorder that has gone left probes, which need kRestore and kRelease
    kNoChannel,
    kCodeNotWritable,
};

// The futex word on which the threads wait.
struct alignas(4) RendezvousState {
    enum Phase : uint32_t { kGathering, kWorking, kFinished, kCancelled };
    Phase phase : 2;
    uint32_t arrived : 20;
    uint32_t round : 10;  // tells this rendezvous from earlier ones, for which a thread may arrive late
};

struct PreparedModule {
    uint64_t dynamic;  // the address of its dynamic section
    uint64_t bias;
    uint32_t module;
    uint32_t page;  // of its image in the channel, if it has any pages
    uint32_t pages;
};

// Code that the program has given another protection than its file asks for.
struct OwnProtection {
    uint64_t start;
    uint64_t size;  // 0 for none
    int32_t protection;
};

// The runtime's one variable of this type is kRendezvousSymbol, which Luge writes before it sends any thread.
struct Rendezvous {
    RendezvousState state;
    uint32_t participants;
    uint32_t departed;
    int32_t pid;
    // A futex that is 1 until the first thread has left. It leaves before the others, so that it gets the
    // signals that it would get untraced.
    uint32_t holds_first_thread;
    bool keeps_memory;  // for kRelease: threads that Luge cannot see may return to the stubs
    Command command;
    Outcome outcome;
    uint64_t first_context;  // the head of the list of SavedContexts
    uint32_t modules_page;   // of the PreparedModules in the channel
    uint32_t module_count;
    uint32_t hidden_pc_slot_count;
    OwnProtection own_protections[128];
    char channel[1024];
    char runtime[1024];
};

// What becomes of the system call that a thread was stopped in, if a signal handler runs first.
enum class Restart : uint16_t { kNoCall, kAlways, kIfHandlerAllows, kUnlessHandled };

// For the system call with which a stopped thread goes on.
constexpr bool may_wait_on_futex(Restart restart, long call) {
    return restart != Restart::kNoCall && (call == SYS_futex || call == SYS_restart_syscall);
}

// A thread's registers, which Luge puts on its stack just below the red zone. Its start has the form of a
// signal's context, so one search finds both.
struct SavedContext {
    gregset_t registers;  // an interrupted system call is about to be made again
    uint64_t end;         // of this struct; in a signal's context, `fpregs` lies here
    uint64_t signal_mask;
    uint64_t calls_mask;  // `signal_mask`, unless the system call has a mask of its own
    uint64_t next;
    uint64_t thread_pointer;  // or 0, if the thread has none of its own
    // The address of an array of pointers to the thread's saved program counters: the one in `registers`, and
    // those in the contexts of its open signal handlers.
    uint64_t pc_slots;
    uint32_t pc_slot_count;
    uint32_t round;
    Restart restart;
    bool is_on_own_stack;  // the end of any other is unknown
    int32_t tid;
};

inline constexpr uint64_t kRedZone = 128;
static_assert(sizeof(SavedContext) == 248, "as in rendezvous.S");

}  // namespace luge::channel

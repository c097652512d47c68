#include "recorder/ptrace/x86_64/detour.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <map>

#include "recorder/ptrace/x86_64/descriptor.h"
#include "recorder/ptrace/x86_64/thread_state.h"
#include "recorder/ptrace/x86_64/vdso_room.h"

extern "C" {
[[gnu::visibility("hidden")]] extern const char luge_detour[], luge_detour_poll[], luge_detour_wait[],
    luge_detour_ask_limit[], luge_detour_ask[], luge_detour_await[], luge_detour_transfer[],
    luge_detour_return[], luge_detour_exec[], luge_detour_end[];
}

namespace luge::recorder {
namespace {

constexpr uint64_t kSystemCallSize = 2;
constexpr uint64_t kRedZone = 128;
constexpr uint64_t kPageSize = 4096;

constexpr int64_t kRuntimeSearchIntervalNs = 100'000'000;

// What the detour keeps on the thread's stack. The layout must match channel/x86_64/detour.S.
struct Saved {
    uint64_t rbx, r12, r13, r14, rdi, rsi, rdx, r10, r8, r9, rip, flags;
    std::array<uint64_t, 6> arguments;  // of the transfer
    uint64_t enough;                    // the sum at which a transfer in pieces ends
    // For a message of `sendmmsg`.
    uint64_t length_address, messages_sent, next_message, messages_left;
    uint64_t limit_address;
    pollfd descriptor;
    bool awaits;     // whether to poll the descriptor before each further transfer
    bool in_pieces;  // whether the transfer is made of calls that do not block
    Topic topic;
    socklen_t option_size;
    // For a call with a time limit.
    int64_t deadline;  // 0 if only the thread knows it
    timespec left;
    std::array<uint64_t, 3> block;
    SystemCall question;
    // For a `recvmsg` with room for control messages.
    uint64_t message, room;
    struct {
        uint64_t name, name_size, vectors, vector_count, control, control_size, flags;
    } header;  // a msghdr; a terminal's settings go here too
};
static_assert(offsetof(Saved, rip) == 80 && offsetof(Saved, enough) == 144 &&
              offsetof(Saved, descriptor) == 192 && offsetof(Saved, in_pieces) == 201 &&
              offsetof(Saved, left) == 216 && offsetof(Saved, question) == 256 &&
              offsetof(Saved, header) == 328 && sizeof(Saved) == 384);

std::string_view code() { return {luge_detour, luge_detour_end}; }

bool has_code_at(int tid, uint64_t address) {
    std::string present(code().size(), '\0');
    return read_memory(tid, address, present) == present.size() && present == code();
}

// The start of the copy of the detour's code that contains the address, or 0. Each copy ends with a page.
uint64_t copy_around(int tid, uint64_t address) {
    const uint64_t start = (address | (kPageSize - 1)) + 1 - code().size();
    return address >= start && has_code_at(tid, start) ? start : 0;
}

uint64_t search_runtime(int tid) {
    for (const Region& region : read_regions(fmt::format("/proc/{}", tid))) {
        if (!region.is_code || region.path.find("/libluge.so") == std::string::npos) continue;
        for (uint64_t end = region.end; end > region.start; end -= kPageSize)
            if (const uint64_t start = copy_around(tid, end - 1); start != 0) return start;
    }
    return 0;
}

// The address of the detour in the process's runtime, or 0. It is cached, since a search reads all the
// mappings, which would take too long for each of many threads.
uint64_t copy_in_runtime(int pid, int tid) {
    struct Found {
        uint64_t start = 0;
        int64_t time = 0;
    };
    thread_local std::map<int, Found> known;
    if (known.size() > 1024) known.clear();
    Found& found = known[pid];
    const bool is_valid = found.start != 0 ? has_code_at(tid, found.start)
                                           : monotonic_now() < found.time + kRuntimeSearchIntervalNs;
    if (!is_valid) found = {search_runtime(tid), monotonic_now()};
    return found.start;
}

bool is_in_call_at(const char* label, int tid, const user_regs_struct& registers) {
    const uint64_t behind = reinterpret_cast<uint64_t>(label) + kSystemCallSize;
    return (registers.rip - behind) % kPageSize == 0 && copy_around(tid, registers.rip) != 0;
}

void set_call(user_regs_struct& r, const SystemCall& call) {
    r.rax = r.orig_rax = call.number;
    std::tie(r.rdi, r.rsi, r.rdx, r.r10, r.r8, r.r9) = std::tuple_cat(call.arguments);
}

// The detour's code in a thread's process: the runtime's copy, or else one in the vDSO.
class Detour {
public:
    Detour(int pid, int tid)
        : tid_(tid),
          memory_(open(fmt::format("/proc/{}/mem", tid).c_str(), O_RDWR | O_CLOEXEC)),
          start_(copy_in_runtime(pid, tid)) {
        if (start_ == 0) start_ = install_in_vdso(tid, memory_, code());
    }

    explicit operator bool() const { return start_ != 0; }
    uint64_t address_of(const char* label) const { return start_ + (label - code().data()); }

    Saved saved_at(uint64_t address) const {
        Saved saved{};
        memory_.read_at(address, {reinterpret_cast<char*>(&saved), sizeof saved});
        return saved;
    }
    bool write(uint64_t address, std::string_view bytes) const {
        return pwrite(memory_.descriptor(), bytes.data(), bytes.size(), static_cast<off_t>(address)) ==
               std::ssize(bytes);
    }
    bool save_at(uint64_t address, const Saved& saved) const {
        return write(address, {reinterpret_cast<const char*>(&saved), sizeof saved});
    }

    // Makes it look as if the stop had interrupted the call at the label, so that a signal's handler ends
    // this call as it would the program's.
    bool send_into_call(const char* label, user_regs_struct registers, const SystemCall& call) const {
        registers.rip = registers.rcx = address_of(label) + kSystemCallSize;
        set_call(registers, call);
        return restart_unless_handled(tid_, registers);
    }

private:
    int tid_;
    File memory_;
    uint64_t start_;
};

// Makes room on the stack for a Saved, and returns the registers to store there.
Saved set_aside(user_regs_struct& r) {
    r.rsp -= kRedZone + sizeof(Saved);
    return {r.rbx, r.r12, r.r13, r.r14, r.rdi, r.rsi, r.rdx, r.r10, r.r8, r.r9, r.rip, r.eflags};
}

// The program's own arguments must stay as they are, so the call gets copies.
void set_deadline(int64_t deadline, const TimeLimit& limit, uint64_t address, Saved& saved,
                  SystemCall& call) {
    const uint64_t left = address + offsetof(Saved, left);
    saved.deadline = deadline;
    if (limit.block) saved.block = {(*limit.block)[0], (*limit.block)[1], left};
    if (limit.argument) {
        call.arguments.at(*limit.argument) = limit.block ? address + offsetof(Saved, block) : left;
    } else {
        saved.descriptor = {static_cast<int>(call.arguments[0]), limit.events};
        call = {SYS_ppoll, {address + offsetof(Saved, descriptor), 1, left}};
    }
}

bool go_on(const Detour& detour, const char* label, const user_regs_struct& registers, SystemCall call,
           Saved saved) {
    const int64_t left = std::max<int64_t>(saved.deadline - monotonic_now(), 0);
    // Otherwise `ppoll` has kept count.
    if (saved.deadline != 0) saved.left = {left / 1'000'000'000, left % 1'000'000'000};
    if (takes_milliseconds(call.number)) call.arguments[3] = (left + 999'999) / 1'000'000;
    return detour.save_at(registers.rsp, saved) && detour.send_into_call(label, registers, call);
}

// Sets the sum so far, and what the detour is to transfer.
void take_on(const Remainder& rest, uint64_t done, bool is_new_list, user_regs_struct& r, Saved& saved) {
    r.rbx = done;
    r.r13 = rest.call.number;
    saved.arguments = rest.call.arguments;
    if (is_new_list) std::tie(r.r12, r.r14) = std::tie(rest.vector_count, rest.vectors);
    if (rest.control) {
        std::tie(saved.message, saved.room) = std::tie(rest.control->message, rest.control->room);
        // The second and third argument have the form of an iovec.
        saved.header = {.vectors = r.rsp + offsetof(Saved, arguments) + sizeof(uint64_t),
                        .vector_count = 1,
                        .control = rest.control->address};
    }
    if (!rest.messages) return;
    saved.messages_sent = std::exchange(r.rbx, rest.messages->length);
    saved.length_address = rest.messages->length_address;
    saved.next_message = rest.messages->next;
    saved.messages_left = rest.messages->left;
}

pollfd awaited_by(const Remainder& rest) {
    if (rest.question == Topic::kPipe) return {static_cast<int>(rest.call.arguments[2]), POLLOUT};
    const bool waits = rest.is_pollable && rest.question != Topic::kPeeksLowWater;
    return {static_cast<int>(rest.call.arguments[0]), waits ? events_awaited_by(rest.call.number) : short{0}};
}

void set_question(const Remainder& rest, uint64_t address, Saved& saved) {
    const uint64_t descriptor = rest.call.arguments[0], answer = address + offsetof(Saved, enough);
    const bool is_low_water = rest.question == Topic::kLowWater || rest.question == Topic::kPeeksLowWater;
    saved.topic = rest.question;
    saved.enough = is_low_water ? 0 : UINT64_MAX;
    saved.option_size = sizeof(timeval);  // the kernel takes less for other options
    if (rest.question == Topic::kPipe)
        saved.question = {SYS_ioctl, {descriptor, FIONREAD, answer}};
    else if (rest.question == Topic::kTerminal)
        saved.question = {SYS_ioctl, {descriptor, TCGETS, address + offsetof(Saved, header)}};
    else
        saved.question = {
            SYS_getsockopt,
            {descriptor, SOL_SOCKET, static_cast<uint64_t>(is_low_water ? SO_RCVLOWAT : SO_ERROR), answer,
             address + offsetof(Saved, option_size)}};
}

// `ppoll` knows nothing of a socket's time limit, and Luge may be unable to read it. Nothing if it is known
// that there is none.
std::optional<SystemCall> question_of_limit(int pid, int tid, uint64_t address, Saved& saved) {
    const auto number = static_cast<uint64_t>(saved.descriptor.fd);
    const int option = saved.descriptor.events == POLLIN ? SO_RCVTIMEO : SO_SNDTIMEO;
    const Descriptor descriptor(pid, tid, number);
    const std::optional<timeval> time = descriptor.socket_option<timeval>(option);
    if (!descriptor.is_socket() || (time && time->tv_sec == 0 && time->tv_usec == 0)) return std::nullopt;
    return SystemCall{SYS_getsockopt,
                      {number, SOL_SOCKET, static_cast<uint64_t>(option), address + offsetof(Saved, left),
                       address + offsetof(Saved, option_size)}};
}

}  // namespace

bool complete_transfer(int pid, int tid, const user_regs_struct& registers, Remainder rest, uint64_t done,
                       const std::optional<TimeLimit>& limit, int64_t since) {
    const Detour detour(pid, tid);
    if (!detour) return false;
    user_regs_struct r = registers;
    const bool is_cut_again = is_in_call_at(luge_detour_transfer, tid, r);
    Saved saved = is_cut_again ? detour.saved_at(r.rsp) : set_aside(r);
    if (is_cut_again && saved.in_pieces) return true;  // it goes on by itself

    if (!limit) std::tie(saved.deadline, saved.left) = std::pair(0, timespec());
    if (limit && !limit->argument) saved.deadline = since + limit->ns;
    if (limit && limit->argument && !is_cut_again)
        set_deadline(since + limit->ns, *limit, r.rsp, saved, rest.call);
    saved.in_pieces = rest.question == Topic::kLowWater || rest.control || (limit && rest.shares_limit);
    if (saved.in_pieces) rest.call.arguments[3] |= MSG_DONTWAIT;
    take_on(rest, done + (is_cut_again ? r.rbx : 0), !is_cut_again || rest.messages, r, saved);

    // A call that has moved nothing yet would outlast a handler with SA_RESTART, which ends the program's
    // call. One with a limit of its own does not, and has all of that limit again for each wait.
    saved.descriptor = awaited_by(rest);
    const bool is_pollable = saved.descriptor.events != 0;
    saved.limit_address = limit ? r.rsp + offsetof(Saved, left) : 0;
    saved.awaits = is_pollable && rest.question != Topic::kTerminal &&
                   (!limit || saved.in_pieces || rest.question != Topic::kNone);
    set_question(rest, r.rsp, saved);
    if (const std::optional<SystemCall> call =
            limit || !is_pollable ? std::nullopt : question_of_limit(pid, tid, r.rsp, saved))
        return go_on(detour, luge_detour_ask_limit, r, *call, saved);
    if (rest.question != Topic::kNone) return go_on(detour, luge_detour_ask, r, saved.question, saved);
    if (!is_pollable) return go_on(detour, luge_detour_transfer, r, rest.call, saved);
    return go_on(detour, luge_detour_await, r,
                 {SYS_ppoll, {r.rsp + offsetof(Saved, descriptor), 1, saved.limit_address}}, saved);
}

bool complete_wait(int pid, int tid, const user_regs_struct& registers, const TimeLimit& limit,
                   int64_t since) {
    const Detour detour(pid, tid);
    if (!detour) return false;
    user_regs_struct r = registers;
    SystemCall call = call_in(r);
    Saved saved = set_aside(r);
    r.rbx = -limit.error;
    r.r13 = call.number;
    set_deadline(since + limit.ns, limit, r.rsp, saved, call);
    return go_on(detour, limit.argument ? luge_detour_wait : luge_detour_poll, r, call, saved);
}

bool resume_detour(int pid, int tid, const user_regs_struct& registers) {
    for (const char* label : {luge_detour_poll, luge_detour_wait, luge_detour_ask_limit, luge_detour_ask,
                              luge_detour_await, luge_detour_transfer}) {
        if (!is_in_call_at(label, tid, registers)) continue;
        // This also moves the thread from the vDSO to a runtime that has been loaded since.
        const Detour detour(pid, tid);
        return detour && go_on(detour, label, registers, call_in(registers), detour.saved_at(registers.rsp));
    }
    return false;
}

bool repeat_exec(int pid, int tid, const user_regs_struct& registers, const std::string& path,
                 uint64_t first_argument) {
    const Detour detour(pid, tid);
    // The stack starts with argc, the arguments, a null pointer and the environment.
    uint64_t argc = 0;
    const uint64_t path_address = registers.rsp - path.size() - 1;
    if (!detour || read_memory(tid, registers.rsp, {reinterpret_cast<char*>(&argc), sizeof argc}) == 0 ||
        !detour.write(path_address, {path.c_str(), path.size() + 1}))
        return false;
    const uint64_t arguments = registers.rsp + sizeof argc;
    user_regs_struct r = registers;
    r.rbx = std::exchange(r.rip, detour.address_of(luge_detour_exec));
    set_call(
        r, {SYS_execve,
            {path_address, arguments + first_argument * sizeof argc, arguments + (argc + 1) * sizeof argc}});
    r.orig_rax = -1;  // no call for the kernel to restart
    return ptrace(PTRACE_SETREGS, tid, 0, &r) == 0;
}

bool is_in_detour(int tid, uint64_t address) {
    const uint64_t start = copy_around(tid, address);
    return start != 0 && address - start <= static_cast<uint64_t>(luge_detour_return - code().data());
}

size_t leave_detour(binary::FrameRegisters& registers, std::string_view stack) {
    constexpr size_t kRbx = 3, kR12 = 12, kR13 = 13, kR14 = 14;
    if (stack.size() < kRedZone + sizeof(Saved)) return 0;
    Saved saved{};
    std::memcpy(&saved, stack.data(), sizeof saved);
    auto& values = registers.values;
    std::tie(values[kRbx], values[kR12], values[kR13], values[kR14],
             values[binary::FrameRegisters::kAddress]) =
        std::tie(saved.rbx, saved.r12, saved.r13, saved.r14, saved.rip);
    values[binary::FrameRegisters::kStackPointer] += kRedZone + sizeof saved;
    return kRedZone + sizeof saved;
}

void hide_detour(StackSample& sample) {
    if (is_in_detour(sample.tid, sample.registers.values[binary::FrameRegisters::kAddress]))
        sample.stack.erase(0, leave_detour(sample.registers, sample.stack));
}

}  // namespace luge::recorder

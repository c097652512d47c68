#include "recorder/attach/x86_64/remote_call.h"

#include <cpuid.h>
#include <elf.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "trace/block.h"

namespace luge::recorder {
namespace {

constexpr uint64_t kDirectionFlag = 0x400;

struct SignalFrame {
    uint64_t return_address;
    ucontext_t context;
};

std::string read_vectors(int tid) {
    constexpr size_t kMostBytes = 32 << 10;
    std::string bytes(kMostBytes, '\0');
    iovec buffer{bytes.data(), bytes.size()};
    if (ptrace(PTRACE_GETREGSET, tid, NT_X86_XSTATE, &buffer) != 0)
        throw Obstacle("the vector registers of thread {} cannot be read: {}", tid, errno_text());
    bytes.resize(buffer.iov_len);
    return bytes;
}

// A signal frame has the same layout as ptrace gives, between two marks, and no more than is in use.
std::string as_in_signal_frame(std::string vectors) {
    constexpr size_t kDescription = 464, kFeatures = 512, kLeastSize = 576;
    constexpr unsigned kLayoutLeaf = 0xd;
    _fpx_sw_bytes description{.magic1 = FP_XSTATE_MAGIC1, .xstate_size = kLeastSize};
    std::memcpy(&description.xstate_bv, &vectors[kFeatures], sizeof description.xstate_bv);
    for (unsigned feature = 2, size = 0, offset = 0, unused = 0; feature < 64; feature++) {
        if ((description.xstate_bv >> feature & 1) != 0 &&
            __get_cpuid_count(kLayoutLeaf, feature, &size, &offset, &unused, &unused) != 0)
            description.xstate_size = std::max(description.xstate_size, offset + size);
    }
    description.xstate_bv |= 3;  // the x87 and SSE parts hold control words even when otherwise unused
    description.extended_size = description.xstate_size + FP_XSTATE_MAGIC2_SIZE;
    std::memcpy(&vectors[kDescription], &description, sizeof description);
    vectors.resize(description.xstate_size);
    const uint32_t end_mark = FP_XSTATE_MAGIC2;
    return vectors.append(trace::bytes_of(&end_mark));
}

}  // namespace

RemoteCalls::Library::Library(const LiveProcess& process, const LiveModule& module) {
    constexpr std::array<uint8_t, 9> kSignalReturn = {0x48, 0xc7, 0xc0, SYS_rt_sigreturn, 0, 0,
                                                      0,    0x0f, 0x05};
    const binary::ElfFile& file = module.file.value();
    for (const binary::Segment& segment : file.segments()) {
        const auto found = std::search(segment.bytes.begin(), segment.bytes.end(), kSignalReturn.begin(),
                                       kSignalReturn.end());
        if ((segment.flags & PF_X) != 0 && found != segment.bytes.end())
            handler_end = module.bias + segment.address + (found - segment.bytes.begin());
    }
    const std::vector<binary::Symbol>& symbols = file.dynamic_symbols();
    const auto variable = std::ranges::find(symbols, "errno", &binary::Symbol::name);
    for (const binary::Relocation& relocation : file.relocations()) {
        if (relocation.type == R_X86_64_TPOFF64 && variable != symbols.end() &&
            (relocation.symbol == 0 ? static_cast<uint64_t>(relocation.addend) == variable->address
                                    : relocation.symbol == variable - symbols.begin()))
            errno_offset = process.read<int64_t>(module.bias + relocation.address);
    }
    if (handler_end == 0 || errno_offset == 0 || module.address_of("_dl_find_object") == 0)
        throw Error("its C library is not glibc 2.35 or later, which Luge needs");
}

RemoteCalls::RemoteCalls(StoppedThreads& stopped, const ThreadState& thread, const LiveProcess& process,
                         Library library, const std::string& text)
    : stopped_(stopped),
      thread_(thread),
      process_(process),
      errno_address_(thread.registers.fs_base + library.errno_offset),
      errno_(process.read<int>(errno_address_)),
      vectors_(read_vectors(thread.tid)) {
    const std::string vectors = as_in_signal_frame(vectors_);
    text_ = thread.registers.rsp - channel::kRedZone - text.size() - 1;
    const uint64_t vectors_address = (text_ - vectors.size()) / 64 * 64;
    frame_ = (vectors_address - sizeof(SignalFrame)) / 16 * 16 - 8;

    constexpr unsigned long kHasVectorsAndStackSegment = 7;
    SignalFrame frame{library.handler_end, {.uc_flags = kHasVectorsAndStackSegment}};
    // These flags are invalid together, so the alternate stack stays as it is.
    frame.context.uc_stack.ss_flags = SS_ONSTACK | SS_DISABLE;
    user_regs_struct resumed = thread.resumed();
    if (thread.restart() != channel::Restart::kNoCall) resumed.rax = thread.system_call();
    copy_registers(resumed, frame.context.uc_mcontext.gregs);
    frame.context.uc_mcontext.fpregs = reinterpret_cast<fpregset_t>(vectors_address);
    std::memcpy(&frame.context.uc_sigmask, &thread.signal_mask, sizeof thread.signal_mask);
    if (!process.write(text_, {text.c_str(), text.size() + 1}) || !process.write(vectors_address, vectors) ||
        !process.write(frame_, trace::bytes_of(&frame)))
        throw Obstacle("the stack of thread {} is full", thread.tid);
}

void RemoteCalls::call_with_text(uint64_t function, uint64_t second_argument, Deadline deadline) {
    user_regs_struct registers = thread_.resumed();
    registers.rip = function;
    registers.rsp = frame_;
    registers.rdi = text_;
    registers.rsi = second_argument;
    registers.eflags &= ~kDirectionFlag;
    ptrace(PTRACE_SETREGS, thread_.tid, 0, &registers);
    const uint64_t all = ~uint64_t{0};
    ptrace(PTRACE_SETSIGMASK, thread_.tid, sizeof all, &all);
    do {
        stopped_.run_to_system_call(thread_.tid, deadline);
        stopped_.let_go_all_but(thread_.tid);
        ptrace(PTRACE_GETREGS, thread_.tid, 0, &registers);
    } while (registers.orig_rax != SYS_rt_sigreturn || registers.rsp != frame_ + sizeof frame_);
}

// The steps are in such an order that after each, the thread could go on alone if Luge died.
void RemoteCalls::finish() {
    const int tid = thread_.tid;
    std::ignore = process_.write(errno_address_, trace::bytes_of(&errno_));
    iovec buffer{vectors_.data(), vectors_.size()};
    ptrace(PTRACE_SETREGSET, tid, NT_X86_XSTATE, &buffer);
    ptrace(PTRACE_SETSIGMASK, tid, sizeof thread_.signal_mask, &thread_.signal_mask);
    const user_regs_struct resumed = thread_.resumed();
    ptrace(PTRACE_SETREGS, tid, 0, &resumed);
    // The kernel has forgotten the call's own mask, and would end it for a signal that this blocks.
    const uint64_t pending = status_bits(tid, "SigPnd") | status_bits(tid, "ShdPnd");
    if (const uint64_t mask = thread_.mask_of_call(process_);
        mask != thread_.signal_mask && (pending & ~mask) == 0)
        return;
    // From here, the kernel decides whether a signal that has come meanwhile ends the system call.
    stopped_.run_to_interruption(tid);
    ptrace(PTRACE_SETREGS, tid, 0, &thread_.registers);
}

}  // namespace luge::recorder

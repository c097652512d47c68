#include "runtime/code_edit.h"

#include <algorithm>

#include "runtime/bytes.h"
#include "runtime/sandbox/filters.h"
#include "runtime/system.h"

namespace luge::runtime {
namespace {

constexpr uintptr_t kLine = 64;

// The bytes of a change, as a part of the eight around them that lie in the same cache line.
struct Word {
    using Unaligned [[gnu::aligned(1)]] = uint64_t;

    Word(uint8_t* at, size_t size) {
        const size_t left_in_line = kLine - reinterpret_cast<uintptr_t>(at) % kLine;
        const size_t lead = left_in_line < 8 ? 8 - left_in_line : 0;
        start = size <= left_in_line ? reinterpret_cast<Unaligned*>(at - lead) : nullptr;
        shift = 8 * lead;
        mask = ~uint64_t{0} >> (64 - 8 * size) << shift;
    }

    volatile Unaligned* start;  // null if the bytes lie in two lines
    size_t shift;
    uint64_t mask;
};

}  // namespace

CodeEdit::CodeEdit(const Module& module, Pages pages)
    : module_(module), pages_(pages), writable_(protect(PROT_WRITE)) {}

CodeEdit::~CodeEdit() {
    close_page();
    close_stubs();
    protect(0);
}

bool CodeEdit::protect(int extra) const {
    if (pages_ == Pages::kAsNeeded) return true;
    long failed = sys(SYS_mprotect, module_.stubs.load(), module_.stubs_size, PROT_READ | PROT_EXEC | extra);
    for (const channel::CodeSegment& segment : module_.image->view(module_.image->code_segments))
        failed |= sys(SYS_mprotect, module_.bias + segment.address, segment.size, segment.protection | extra);
    return failed == 0;
}

// Several pages at a time, which as a rule hold all of one function's stubs.
bool CodeEdit::open_stubs(size_t offset, size_t size) {
    constexpr size_t kStep = channel::kStubEditStep;
    if (pages_ == Pages::kAll || (offset >= opened_from_ && offset + size <= opened_to_)) return true;
    close_stubs();
    const size_t from = offset / kStep * kStep;
    const size_t to = std::min((offset + size + kStep - 1) / kStep * kStep, module_.stubs_size);
    const uintptr_t start = reinterpret_cast<uintptr_t>(module_.stubs.load()) + from;
    if (!is_allowed(SYS_mprotect, start, to - from, PROT_READ | PROT_EXEC) ||
        sys(SYS_mprotect, start, to - from, PROT_READ | PROT_WRITE | PROT_EXEC) != 0)
        return false;
    opened_from_ = from;
    opened_to_ = to;
    return true;
}

void CodeEdit::close_stubs() {
    if (opened_to_ != 0)
        sys(SYS_mprotect, module_.stubs.load() + opened_from_, opened_to_ - opened_from_,
            PROT_READ | PROT_EXEC);
    opened_to_ = 0;
}

bool CodeEdit::open_page(const uint8_t* at) {
    const uintptr_t page = reinterpret_cast<uintptr_t>(at) & ~(kPageSize - 1);
    if (pages_ == Pages::kAll || page == opened_page_) return true;
    close_page();
    // Has the kernel add 0 to a word, which fails unless the page is writable already.
    const long written = sys(SYS_futex, page, FUTEX_WAKE_OP_PRIVATE, 0, 0, page,
                             FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, 0));
    if (written >= 0) return true;
    if (written == kRefused || !is_allowed(SYS_mprotect, page, kPageSize, PROT_READ | PROT_EXEC))
        return false;
    if (sys(SYS_mprotect, page, kPageSize, PROT_READ | PROT_WRITE | PROT_EXEC) != 0) return false;
    opened_page_ = page;
    return true;
}

void CodeEdit::close_page() {
    if (opened_page_ != 0) sys(SYS_mprotect, opened_page_, kPageSize, PROT_READ | PROT_EXEC);
    opened_page_ = 0;
}

bool CodeEdit::set_stub_field(uint32_t offset, uint32_t value) {
    if (!open_stubs(offset, sizeof value)) return false;
    store(module_.stubs.load() + offset, value);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    return true;
}

uint8_t* CodeEdit::address_of(const channel::CodeChange& change) const {
    return change.in_stubs != 0 ? module_.stubs.load() + change.address
                                : reinterpret_cast<uint8_t*>(module_.bias + change.address);
}

uint64_t CodeEdit::relocated(const uint8_t (&bytes)[8], uint8_t field) const {
    const auto value = load<uint64_t>(bytes);
    if (field == channel::kNoField) return value;
    const uintptr_t distance = reinterpret_cast<uintptr_t>(module_.stubs.load()) - module_.bias;
    const uint64_t displacement = static_cast<uint32_t>((value >> 8 * field) + distance);
    return (value & ~(uint64_t{UINT32_MAX} << 8 * field)) | displacement << 8 * field;
}

bool CodeEdit::fits(const channel::CodeChange& change) const {
    const uint64_t expected = relocated(change.before, change.before_field);
    const Word word(address_of(change), change.size);
    if (word.start == nullptr) return equal_bytes(address_of(change), &expected, change.size);
    return ((*word.start ^ expected << word.shift) & word.mask) == 0;
}

bool CodeEdit::is_overwritten(const channel::CodeChange& change) const {
    const uint8_t* at = address_of(change);
    if (fits(change)) return false;
    if (change.after_field == channel::kNoField) return !equal_bytes(at, change.after, change.size);
    // Demotion leads a jump to another stub.
    const uintptr_t destination =
        reinterpret_cast<uintptr_t>(at) + change.size + load<int32_t>(at + change.after_field);
    return !equal_bytes(at, change.after, change.after_field) || !module_.has_stub_at(destination);
}

void CodeEdit::apply_run(channel::Image::View<channel::CodeChange> changes, channel::ChangeRun run) {
    for (uint32_t index = run.first; index < run.first + run.count; index++)
        if (fits(changes[index]) && !apply(changes[index])) return;
}

void CodeEdit::undo(const channel::CodeChange& change) const {
    copy_bytes(address_of(change), change.before, change.size);
}

bool CodeEdit::apply(const channel::CodeChange& change) {
    uint8_t* at = address_of(change);
    if (!(change.in_stubs != 0 ? open_stubs(change.address, change.size) : open_page(at))) return false;
    const uint64_t bytes = relocated(change.after, change.after_field);
    if (const Word word(at, change.size); word.start != nullptr)
        *word.start = (*word.start & ~word.mask) | (bytes << word.shift & word.mask);
    else
        copy_bytes(at, &bytes, change.size);
    return true;
}

[[gnu::flatten]] bool CodeEdit::all_fit(channel::Image::View<channel::CodeChange> changes) const {
    for (const channel::CodeChange& change : changes)
        if (change.in_stubs == 0 && !fits(change)) return false;
    return true;
}

[[gnu::flatten]] void CodeEdit::apply_all(channel::Image::View<channel::CodeChange> changes) {
    for (const channel::CodeChange& change : changes) apply(change);
}

}  // namespace luge::runtime

#include "runtime/code_edit.h"

#include "runtime/bytes.h"
#include "runtime/sandbox/filters.h"
#include "runtime/system.h"

namespace luge::runtime {

CodeEdit::CodeEdit(const Module& module, Pages pages)
    : module_(module), pages_(pages), writable_(protect(PROT_WRITE)) {}

CodeEdit::~CodeEdit() {
    close_page(false);
    close_page(true);
    protect(0);
}

bool CodeEdit::protect(int extra) const {
    if (pages_ == Pages::kAsNeeded) return true;
    long failed = sys(SYS_mprotect, module_.stubs.load(), module_.stubs_size, PROT_READ | PROT_EXEC | extra);
    for (const channel::CodeSegment& segment : module_.image->view(module_.image->code_segments))
        failed |= sys(SYS_mprotect, module_.bias + segment.address, segment.size, segment.protection | extra);
    return failed == 0;
}

bool CodeEdit::open_page(const uint8_t* at, bool in_stubs) {
    const uintptr_t page = reinterpret_cast<uintptr_t>(at) & ~(kPageSize - 1);
    if (pages_ == Pages::kAll || page == opened_pages_[in_stubs]) return true;
    close_page(in_stubs);
    // Has the kernel add 0 to a word, which fails unless the page is writable already.
    const long written = in_stubs ? -EFAULT
                                  : sys(SYS_futex, page, FUTEX_WAKE_OP_PRIVATE, 0, 0, page,
                                        FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, 0));
    if (written >= 0) return true;
    if (written == kRefused || !is_allowed(SYS_mprotect, page, kPageSize, PROT_READ | PROT_EXEC))
        return false;
    if (sys(SYS_mprotect, page, kPageSize, PROT_READ | PROT_WRITE | PROT_EXEC) != 0) return false;
    opened_pages_[in_stubs] = page;
    return true;
}

void CodeEdit::close_page(bool in_stubs) {
    uintptr_t& page = opened_pages_[in_stubs];
    if (page != 0) sys(SYS_mprotect, page, kPageSize, PROT_READ | PROT_EXEC);
    page = 0;
}

// Byte by byte, since the field may lie across two pages.
bool CodeEdit::set_stub_field(uint32_t offset, uint32_t value) {
    for (uint8_t *at = module_.stubs.load() + offset, *end = at + sizeof value; at < end; at++, value >>= 8) {
        if (!open_page(at, true)) return false;
        *static_cast<volatile uint8_t*>(at) = value;
    }
    return true;
}

uint8_t* CodeEdit::address_of(const channel::CodeChange& change) const {
    return change.in_stubs != 0 ? module_.stubs.load() + change.address
                                : reinterpret_cast<uint8_t*>(module_.bias + change.address);
}

uint64_t CodeEdit::relocated(const uint8_t (&bytes)[8], uint8_t field) const {
    auto value = load<uint64_t>(bytes);
    if (field != channel::kNoField) {
        uint8_t* displacement = reinterpret_cast<uint8_t*>(&value) + field;
        uintptr_t distance = reinterpret_cast<uintptr_t>(module_.stubs.load()) - module_.bias;
        store(displacement, static_cast<uint32_t>(load<uint32_t>(displacement) + distance));
    }
    return value;
}

bool CodeEdit::fits(const channel::CodeChange& change) const {
    uint64_t expected = relocated(change.before, change.before_field);
    return equal_bytes(address_of(change), &expected, change.size);
}

void CodeEdit::undo(const channel::CodeChange& change) const {
    copy_bytes(address_of(change), change.before, change.size);
}

bool CodeEdit::apply(const channel::CodeChange& change) {
    constexpr uintptr_t kLine = 64;
    uint8_t* at = address_of(change);
    if (!open_page(at, change.in_stubs != 0)) return false;
    uint64_t bytes = relocated(change.after, change.after_field);
    size_t left_in_line = kLine - reinterpret_cast<uintptr_t>(at) % kLine;
    if (change.size > left_in_line) {
        copy_bytes(at, &bytes, change.size);
        return true;
    }
    size_t lead = left_in_line < 8 ? 8 - left_in_line : 0;
    auto word = load<uint64_t>(at - lead);
    copy_bytes(reinterpret_cast<uint8_t*>(&word) + lead, &bytes, change.size);
    using UnalignedWord [[gnu::aligned(1)]] = uint64_t;
    *reinterpret_cast<volatile UnalignedWord*>(at - lead) = word;
    return true;
}

}  // namespace luge::runtime

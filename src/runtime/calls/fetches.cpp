#include "runtime/calls/fetches.h"

#include "runtime/bytes.h"
#include "runtime/connection.h"
#include "runtime/safe_read.h"
#include "runtime/system.h"

namespace luge::runtime {
namespace {

using channel::Fetch;
using channel::Fetched;
using channel::Operand;

uint64_t base_of(const Operand& operand, SavedRegisters& registers) {
    if (operand.base < channel::kIntegerRegisters) return registers.argument(operand.base);
    if (operand.base < channel::kMostWords) return real_argument(operand.base - channel::kIntegerRegisters);
    if (operand.base == Operand::kStackPointer) return registers.stack();
    return operand.base == Operand::kResult ? registers.rax
                                            : wide_result(operand.base - Operand::kWideResult);
}

bool evaluate(const Operand& operand, SavedRegisters& registers, uint64_t& value) {
    value = base_of(operand, registers);
    for (unsigned index = 0; index < operand.load_count; index++) {
        const uintptr_t address = value + operand.loads[index];
        const bool is_value = index + 1 == operand.load_count && operand.shift == 0 && operand.offset == 0;
        const size_t size = is_value ? operand.size : sizeof value;
        // No other thread unmaps this thread's stack.
        const bool may_vanish = index > 0 || operand.base != Operand::kStackPointer;
        if (read_safely(&value, address, size, may_vanish) != size) return false;
    }
    value = (value + operand.offset) >> 8 * operand.shift;
    if (operand.size < sizeof value) value &= (uint64_t{1} << 8 * operand.size) - 1;
    return true;
}

// Replaces the address of a string of libc++ by that of its text. One bit of the capacity marks a long
// string. A short one has its length in the rest of that byte, and its text in the other 23.
bool open_string(Fetch::Form form, uint64_t& address, uint64_t& length) {
    uint64_t words[3];
    if (read_safely(words, address, sizeof words, true) != sizeof words) return false;
    const bool is_last = form == Fetch::kStringWithPointerLast;
    if ((is_last ? words[0] & 1 : words[2] >> 63) != 0) {
        address = words[is_last ? 2 : 0];
        length = words[1];
        return true;
    }
    address += is_last ? 1 : 0;
    length = is_last ? (words[0] & 0xff) >> 1 : words[2] >> 56;
    return length < sizeof words - 1;
}

// Page by page, since the text may end just before a page that is not mapped.
void copy_text(char* to, Fetched& text, uint64_t length, size_t room, bool ends_at_zero, bool may_vanish) {
    const uintptr_t address = text.word;
    const size_t most = length < room ? length : room;
    while (text.size < most) {
        const uintptr_t from = address + text.size;
        const size_t in_page = kPageSize - from % kPageSize;
        const size_t wanted = in_page < most - text.size ? in_page : most - text.size;
        if (read_safely(to + text.size, from, wanted, may_vanish) != wanted) break;
        const size_t end = text.size + wanted;
        while (text.size < end && (!ends_at_zero || to[text.size] != 0)) text.size++;
        if (text.size < end) return;
    }
    if (text.size == length) return;
    text.state = text.size == 0 && most > 0 ? Fetched::kUnreadable : Fetched::kCut;
    if (text.state == Fetched::kCut) text.whole_size = ends_at_zero ? 0 : length;
}

}  // namespace

char* fetch_all(char* to, size_t room, channel::Fetches fetches, SavedRegisters& registers, bool may_vanish) {
    const Fetch* const first = launcher.control->fetches + fetches.first;
    size_t texts = 0;
    for (unsigned index = 0; index < fetches.count; index++) texts += first[index].form != Fetch::kNumber;
    size_t share = room - fetches.count * sizeof(Fetched);
    if (share > channel::kMaxTextBytesPerCall) share = channel::kMaxTextBytesPerCall;
    if (texts > 0) share /= texts;
    if (share > channel::kMaxBytesPerText) share = channel::kMaxBytesPerText;

    for (unsigned index = 0; index < fetches.count; index++) {
        const Fetch& fetch = first[index];
        Fetched fetched{{0}, fetch.tag, 0, Fetched::kWhole};
        const bool is_string =
            fetch.form == Fetch::kStringWithPointerLast || fetch.form == Fetch::kStringWithPointerFirst;
        const bool is_counted = fetch.length.size > 0;
        uint64_t length = fetch.capacity > 0 ? fetch.capacity : UINT64_MAX;
        if (!evaluate(fetch.value, registers, fetched.word) ||
            (is_counted && !evaluate(fetch.length, registers, length)) ||
            (is_string && !open_string(fetch.form, fetched.word, length)))
            fetched.state = Fetched::kUnreachable;
        else if (fetch.form != Fetch::kNumber)
            copy_text(to + sizeof fetched, fetched, length, share, !is_counted && !is_string, may_vanish);
        store(to, fetched);
        to += sizeof fetched + fetched.size;
    }
    return to;
}

}  // namespace luge::runtime

#include "runtime/heap/stack_reader.h"

#include "runtime/loader.h"
#include "runtime/safe_read.h"
#include "runtime/x86_64/machine.h"

namespace luge::runtime {

// glibc puts a thread's descriptor at the top of its stack, and in it that stack's start and then its size.
// Where they lie differs among versions, but no other two words add up to the descriptor's end.
void StackReader::find_own_stack() {
    constexpr size_t kDescriptorBytes = 2048;
    constexpr uintptr_t kMostAboveDescriptor = 2 * kPageSize;
    constexpr uintptr_t kKeptForFirstStack = 64 << 20;  // the kernel maps nothing else that near
    const uintptr_t descriptor = thread_pointer();
    const size_t words = read_safely(copy_, descriptor, kDescriptorBytes) / sizeof(uintptr_t);
    for (size_t index = 1; index < words; index++) {
        const uintptr_t start = copy_[index - 1];
        const uintptr_t size = copy_[index];
        if (start >= kPageSize && start < descriptor && size < start && size >= kMostAboveDescriptor &&
            start + size - descriptor - kDescriptorBytes < kMostAboveDescriptor) {
            bottom_ = start;
            top_ = descriptor;
            return;
        }
    }
    top_ = whole_pages(reinterpret_cast<uintptr_t>(loader.initial_stack));
    bottom_ = top_ - kKeptForFirstStack;
}

bool StackReader::copy_page_of(uintptr_t address) {
    const uintptr_t page = address / kPageSize * kPageSize;
    if (page == 0 || address % sizeof address != 0) return false;
    if (page != copied_page_)
        copied_page_ = read_safely(copy_, page, kPageSize, true) == kPageSize ? page : 0;
    return page == copied_page_;
}

}  // namespace luge::runtime

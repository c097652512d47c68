#include "recorder/calls/heap_options.h"

#include <algorithm>
#include <sstream>

#include "channel/captured_call.h"
#include "support/ascii.h"
#include "support/error.h"

namespace luge::recorder {
namespace {

using channel::HeapHook;

std::string trimmed(const std::string& text) {
    const size_t first = text.find_first_not_of(" \t");
    return first == std::string::npos ? "" : text.substr(first, text.find_last_not_of(" \t") + 1 - first);
}

}  // namespace

AllocatorSpec parse_allocator_spec(const std::string& text) {
    auto refuse = [&](std::string_view cause) {
        return UsageError("--allocator '{}' {}; write one such as 'pool_get(_,size)' or 'pool_put(_,block)'",
                          text, cause);
    };
    const std::string whole = trimmed(text);
    const size_t open = whole.rfind('(');
    if (open == std::string::npos || open == 0 || !whole.ends_with(')'))
        throw refuse("needs a function and its parameters");
    AllocatorSpec spec{text, trimmed(whole.substr(0, open)), {.is_own = true}};
    std::istringstream parameters(whole.substr(open + 1, whole.size() - open - 2));
    uint8_t number = 0;
    for (std::string word; std::getline(parameters, word, ','); number++) {
        word = lower_case(trimmed(word));
        if (word == "_" || word == "this") continue;
        uint8_t* meant = word == "size"    ? &spec.hook.size
                         : word == "count" ? &spec.hook.count
                         : word == "block" ? &spec.hook.block
                                           : nullptr;
        if (meant == nullptr)
            throw refuse(fmt::format("has '{}', which is not size, count, block or _", word));
        if (*meant != HeapHook::kNone) throw refuse(fmt::format("has '{}' twice", word));
        if (number >= channel::kIntegerRegisters)
            throw refuse(fmt::format("has '{}' beyond the sixth place", word));
        *meant = number;
    }
    if (spec.hook.size != HeapHook::kNone) return spec;
    if (spec.hook.block == HeapHook::kNone || spec.hook.count != HeapHook::kNone)
        throw refuse("needs a `size` to allocate, or only a `block` to release");
    spec.hook.role = channel::HeapRole::kReleases;
    return spec;
}

}  // namespace luge::recorder

#include "runtime/bytes.h"

namespace luge::runtime {

char* copy_bytes(void* to, const void* from, size_t size) {
    auto* out = static_cast<char*>(to);
    const auto* in = static_cast<const char*>(from);
    size_t done = 0;
    for (; done + 8 <= size; done += 8) store(out + done, load<uint64_t>(in + done));
    for (; done < size; done++) out[done] = in[done];
    return out + size;
}

bool equal_bytes(const void* a, const void* b, size_t size) {
    for (size_t i = 0; i < size; i++)
        if (static_cast<const char*>(a)[i] != static_cast<const char*>(b)[i]) return false;
    return true;
}

size_t text_length(const char* text) {
    size_t length = 0;
    while (text[length] != 0) length++;
    return length;
}

char* write_decimal(char* to, uint32_t number) {
    for (uint32_t unit = 1'000'000'000; unit > 0; unit /= 10)
        if (number >= unit || unit == 1) *to++ = static_cast<char>('0' + number / unit % 10);
    return to;
}

const char* after_prefix(const char* text, const char* prefix) {
    for (; *prefix != 0; prefix++, text++)
        if (*text != *prefix) return nullptr;
    return text;
}

}  // namespace luge::runtime

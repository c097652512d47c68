#include "utf8.h"

const char* to_utf8(const wchar_t* wide, struct Utf8* buffer) {
    static const unsigned char lead_bits[] = {0x00, 0xc0, 0xe0, 0xf0};
    if (!wide) return NULL;
    char* out = buffer->text;
    for (; *wide && out - buffer->text <= LUGE_MAX_NAME_BYTES; wide++) {
        uint32_t point = *wide;
        if (point > 0x10ffff || (point >= 0xd800 && point <= 0xdfff)) point = 0xfffd;
        int following = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
        *out++ = (char)(lead_bits[following] | point >> 6 * following);
        while (following-- > 0) *out++ = (char)(0x80 | (point >> 6 * following & 0x3f));
    }
    *out = '\0';
    return buffer->text;
}

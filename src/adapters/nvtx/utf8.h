// Turns the wide text of NVTX's calls into UTF-8.
#pragma once

#include <luge/luge.h>
#include <stddef.h>

// Longer than any name, so that it is Luge that cuts the text, and marks it as cut.
struct Utf8 {
    char text[LUGE_MAX_NAME_BYTES + 8];
};

// Returns the text in the buffer, or null for null. wcstombs would depend on the program's locale.
const char* to_utf8(const wchar_t* wide, struct Utf8* buffer);

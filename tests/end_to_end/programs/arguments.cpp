// Functions whose arguments go every way that the calling convention has.
#include "../cases/case.h"

#include <sys/mman.h>

#include <cerrno>
#include <cstdlib>
#include <string>

enum Colour { kRed, kGreen = 5, kBlue = -1 };
struct Point {
    int x, y;
};
struct Mixed {
    double weight;
    long id;
};
struct Large {
    long words[5];
};

FN long numbers(int count, unsigned char small, long large, bool flag, Colour colour) {
    return count + small + large + flag + colour;
}
FN double reals(float ratio, int between, double scale) { return ratio * scale + between; }
FN const char* text(const char* name, const void* address) { return address != nullptr ? "found" : name; }
FN long many(int a, int b, int c, int d, int e, int f, int g, const char* h) {
    return a + b + c + d + e + f + g + *h;
}
FN long structures(Point point, Large large, Mixed mixed, int last) {
    return point.x + point.y + large.words[4] + mixed.id + static_cast<long>(mixed.weight) + last;
}
FN Large returns_large(int seed) { return {{seed}}; }
FN long takes_string(std::string copy, int after) { return copy.size() + after; }
FN int callee(int value) { return value * 3; }
FN int tail_caller(int value) { return callee(value + 1); }
FN long leaves_its_module(const char* digits) { return strtol(digits, nullptr, 10); }

int main() {
    sink = numbers(-3, 200, 1L << 40, true, kBlue);
    sink = reals(0.1F, 7, 2.5);
    sink = *text("héllo, \"world\"", &errno);
    sink = text(reinterpret_cast<const char*>(16), &errno) != nullptr;
    char* pages =
        static_cast<char*>(mmap(nullptr, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    memset(pages, 'x', 4096);
    munmap(pages + 4096, 4096);
    sink = *text(pages + 4093, &errno);
    sink = *text(pages, &errno);
    sink = many(1, 2, 3, 4, 5, 6, 7, "eighth");
    sink = structures({3, -4}, {}, {1.5, 9}, 11);
    sink = returns_large(21).words[0];
    sink = takes_string("abc", 8);
    sink = tail_caller(4);
    sink = leaves_its_module("42");
}

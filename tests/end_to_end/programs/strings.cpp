// Passes texts of each length up to 40 as std::string, in each way, and prints them.
#include <cstdio>
#include <memory>
#include <string>
#include <string_view>

#define FN __attribute__((noinline))

struct Order {
    int number;
    std::string item;
    std::string notes[2];
    long after;
};

FN std::string place(const std::string& referred, std::string copied, std::string_view viewed,
                     const std::unique_ptr<Order>& order, int last) {
    std::printf("%s|%s|%.*s|%s|%s|%ld|%d\n", referred.c_str(), copied.c_str(), int(viewed.size()),
                viewed.data(), order->item.c_str(), order->notes[1].c_str(), order->after, last);
    return referred + "!";
}

FN void take_wrong(const std::string* text) { std::printf("%p\n", static_cast<const void*>(text)); }

int main(int count, char**) {
    const std::string letters = "abcdefghijklmnopqrstuvwxyz0123456789ABCDE";
    for (int size = 0; size <= 40; size++) {
        // This one keeps its buffer on the heap, however short it becomes.
        std::string shrunk = letters;
        shrunk.resize(size);
        const auto order = std::make_unique<Order>(
            Order{size, letters.substr(1, size), {"no", letters.substr(size)}, -size});
        place(shrunk, letters.substr(40 - size, size), std::string_view(letters).substr(0, size / 2), order,
              size);
    }
    take_wrong(reinterpret_cast<const std::string*>(8L * count));
}

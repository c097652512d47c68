// Functions whose names need demangling.
#include "../cases/case.h"

namespace shop {
template <typename Item>
struct Basket {
    __attribute__((noipa)) void add(Item item) { sink += item; }
};
}  // namespace shop

int main() {
    shop::Basket<int>().add(1);
    shop::Basket<char>().add(2);
}

#include <luge/luge.hpp>

static_assert((luge::Kinds::all() & luge::Kind::gpu) == luge::Kind::gpu);

int main() {
    using View = std::string_view;
    luge::EventType<View, View>("view", "text", "none").record(View("abcdef", 3), View());
    luge::EventType<>("bare").record();
}

// Where bytes are at a function's entry or exit, in terms of the registers at that moment.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <vector>

namespace luge::binary {

inline constexpr size_t kWordBytes = 8;
inline constexpr size_t kMostLoads = 7;

struct Register {
    enum class Bank : uint8_t {
        kInteger,  // those for arguments, in their order
        kReal,     // the low words of the vector registers
        kStackPointer,
        kResult,
        kWideResult,    // the two words of a `long double` result
        kAlignedFrame,  // the stack pointer after a prologue has aligned it, which no probe can read
    };

    Bank bank = Bank::kInteger;
    uint8_t index = 0;

    bool operator==(const Register&) const = default;
};

// A register's value. For each of the loads, the word at that distance from the value so far replaces it.
// Then the offset is added.
struct Pointer {
    Register base;
    uint8_t load_count = 0;
    std::array<int32_t, kMostLoads> loads{};
    int32_t offset = 0;

    Pointer plus(uint64_t distance) const;
    bool is_on_stack() const;
    bool operator==(const Pointer&) const = default;
};

// One byte: of a pointer's own value, or the one in memory that it points to.
struct Place {
    Pointer source;
    bool is_in_memory = false;
    uint8_t byte = 0;

    Place plus(uint64_t distance) const;
    bool operator==(const Place&) const = default;
};

// Where the bytes of a value are, as far as that is known.
class Object {
public:
    using Byte = std::optional<Place>;

    Object() = default;
    explicit Object(std::vector<Byte> bytes) : bytes_(std::move(bytes)) {}
    static Object at(const Pointer& address);
    // The word that is the pointer itself.
    static Object holding(const Pointer& value);

    Byte byte(uint64_t index) const;
    Object from(uint64_t offset) const;
    // The first of these bytes, if they lie side by side.
    Byte run(uint64_t size) const;
    std::optional<Pointer> address() const;
    // Takes its first word as a pointer.
    std::optional<Pointer> as_pointer() const;
    Object pointee() const;

private:
    std::optional<Pointer> address_;
    std::vector<Byte> bytes_;  // if it has no address
};

}  // namespace luge::binary

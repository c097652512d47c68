// The System V rules for which argument goes where.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <vector>

#include "binary/prototype.h"

namespace luge::binary {

inline constexpr size_t kWordBytes = 8;
inline constexpr size_t kLargestInRegisters = 16;

// Hands out the registers and the words of the stack for one call, from its first argument on.
class StorageAllocator {
public:
    // A value goes into registers only if there are enough for all its words.
    std::vector<Storage> take(std::span<const Storage::Area> words) {
        const size_t reals = std::ranges::count(words, Storage::Area::kReal);
        const bool fits =
            integers_ + words.size() - reals <= kIntegerRegisters.size() && reals_ + reals <= kRealRegisters;
        std::vector<Storage> taken;
        for (Storage::Area area : words) {
            if (!fits) area = Storage::Area::kStack;
            taken.push_back({area, (area == Storage::Area::kStack  ? stack_
                                    : area == Storage::Area::kReal ? reals_
                                                                   : integers_)++});
        }
        return taken;
    }
    Storage take(Storage::Area area) { return take({&area, 1})[0]; }

    void take_from_stack(size_t bytes, bool is_wide) {
        stack_ += (is_wide ? stack_ % 2 : 0) + (bytes + kWordBytes - 1) / kWordBytes;
    }

    // Nothing for a register in which no argument arrives.
    static std::optional<Storage> of_register(uint64_t dwarf_number) {
        if (dwarf_number - kFirstRealRegister < kRealRegisters)
            return Storage{Storage::Area::kReal, static_cast<uint32_t>(dwarf_number - kFirstRealRegister)};
        const auto* found = std::ranges::find(kIntegerRegisters, dwarf_number);
        if (found == kIntegerRegisters.end()) return std::nullopt;
        return Storage{Storage::Area::kInteger, static_cast<uint32_t>(found - kIntegerRegisters.begin())};
    }

private:
    static constexpr std::array<uint64_t, 6> kIntegerRegisters = {5, 4, 1, 2, 8, 9};
    static constexpr uint64_t kFirstRealRegister = 17;
    static constexpr uint32_t kRealRegisters = 8;

    uint32_t integers_ = 0;
    uint32_t reals_ = 0;
    uint32_t stack_ = 0;
};

}  // namespace luge::binary

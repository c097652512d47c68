// A hash table with numbers as keys, for the loops that look up every allocation. A standard map takes
// several times as long, and twice the memory.
#pragma once

#include <bit>
#include <cstdint>
#include <utility>
#include <vector>

namespace luge::trace {

// No key may be 0. Any change makes pointers to values invalid.
template <typename Value>
class FlatTable {
public:
    struct Entry {
        uint64_t key = 0;
        Value value{};
    };

    size_t size() const { return size_; }
    void prefetch(uint64_t key) const { __builtin_prefetch(&entries_[home_of(key)]); }

    // Returns the key's value, and whether that is new.
    std::pair<Value*, bool> insert(uint64_t key) {
        if (2 * size_ > mask_) reserve(size_ + 1);
        Entry& entry = entries_[place_of(key)];
        const bool is_new = std::exchange(entry.key, key) == 0;
        size_ += is_new ? 1 : 0;
        return {&entry.value, is_new};
    }

    // Returns false if the key is not there.
    bool take(uint64_t key, Value& value) {
        size_t hole = place_of(key);
        if (entries_[hole].key == 0) return false;
        value = entries_[hole].value;
        for (size_t next = (hole + 1) & mask_; entries_[next].key != 0; next = (next + 1) & mask_) {
            if (((next - home_of(entries_[next].key)) & mask_) >= ((next - hole) & mask_))
                entries_[std::exchange(hole, next)] = entries_[next];
        }
        entries_[hole] = {};
        size_--;
        return true;
    }

    void reserve(size_t count) {
        if (2 * count <= entries_.size()) return;
        const std::vector<Entry> earlier =
            std::exchange(entries_, std::vector<Entry>(std::bit_ceil(2 * count)));
        mask_ = entries_.size() - 1;
        shift_ = std::countl_zero(mask_);
        for (const Entry& entry : earlier)
            if (entry.key != 0) entries_[place_of(entry.key)] = entry;
    }

    void for_each(auto visit) const {
        for (const Entry& entry : entries_)
            if (entry.key != 0) visit(entry.key, entry.value);
    }

private:
    size_t home_of(uint64_t key) const { return (key ^ key >> 4) * 0x9e3779b97f4a7c15 >> shift_; }
    size_t place_of(uint64_t key) const {
        size_t place = home_of(key);
        while (entries_[place].key != 0 && entries_[place].key != key) place = (place + 1) & mask_;
        return place;
    }

    std::vector<Entry> entries_{4};
    size_t mask_ = 3;
    int shift_ = 62;
    size_t size_ = 0;
};

}  // namespace luge::trace

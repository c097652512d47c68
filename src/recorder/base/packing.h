// Copies plain values, strings and vectors into bytes and back, for the journal and for messages.
#pragma once

#include <cstring>
#include <optional>
#include <string>
#include <string_view>

#include "support/error.h"

namespace luge::recorder {

// Takes a plain value off the front of the bytes, if they are enough.
template <typename Head>
std::optional<Head> take_head(std::string_view& bytes) {
    Head head;
    if (bytes.size() < sizeof head) return std::nullopt;
    std::memcpy(&head, bytes.data(), sizeof head);
    bytes.remove_prefix(sizeof head);
    return head;
}

class Packer {
public:
    template <typename... Values>
    Packer& add(const Values&... values) {
        (add_one(values), ...);
        return *this;
    }
    // Unpacker has this operator too, so that one list of fields can serve for saving and for restoring.
    void operator()(const auto&... values) { add(values...); }
    std::string take() { return std::move(bytes_); }

private:
    template <typename T>
    void add_one(const T& value) {
        if constexpr (requires { value.size(); }) {
            add_one(uint64_t{value.size()});
            if constexpr (std::is_trivially_copyable_v<typename T::value_type>)
                bytes_.append(reinterpret_cast<const char*>(value.data()), value.size() * sizeof value[0]);
            else
                for (const auto& element : value) add_one(element);
        } else {
            static_assert(std::is_trivially_copyable_v<T>);
            bytes_.append(reinterpret_cast<const char*>(&value), sizeof value);
        }
    }

    std::string bytes_;
};

// Throws an Error if the bytes run out.
class Unpacker {
public:
    explicit Unpacker(std::string_view bytes) : bytes_(bytes) {}

    template <typename... Values>
    Unpacker& get(Values&... values) {
        (get_one(values), ...);
        return *this;
    }
    void operator()(auto&... values) { get(values...); }
    bool done() const { return bytes_.empty(); }

private:
    template <typename T>
    void get_one(T& value) {
        if constexpr (requires { value.size(); }) {
            uint64_t count = 0;
            get_one(count);
            need(count);
            value.resize(count);
            for (auto& element : value) get_one(element);
        } else {
            need(sizeof value);
            std::memcpy(static_cast<void*>(&value), bytes_.data(), sizeof value);
            bytes_.remove_prefix(sizeof value);
        }
    }
    void need(uint64_t size) const {
        if (size > bytes_.size()) throw Error("the recorder's journal is damaged");
    }

    std::string_view bytes_;
};

}  // namespace luge::recorder

// Reads and changes a probe in finished stubs, by the offset of its payload; channel/probe.h shows the code.
#pragma once

#include <cstdint>
#include <cstring>

namespace luge::patch {

class ProbeFields {
public:
    ProbeFields(char* stubs, uint32_t payload_field) : stubs_(stubs), field_(payload_field) {}

    uint32_t payload() const { return read(field_); }
    unsigned routine() const { return (read(field_ + kToRoutine) + end()) / sizeof(uint64_t); }

    void set(uint32_t payload, unsigned routine) const {
        write(field_, payload);
        write(field_ + kToRoutine, routine * sizeof(uint64_t) - end());
    }

private:
    static constexpr uint32_t kToRoutine = 6;  // past the payload and the opcode of the call

    uint32_t end() const { return field_ + kToRoutine + sizeof(uint32_t); }
    uint32_t read(uint32_t offset) const {
        uint32_t value = 0;
        std::memcpy(&value, stubs_ + offset, sizeof value);
        return value;
    }
    void write(uint32_t offset, uint32_t value) const { std::memcpy(stubs_ + offset, &value, sizeof value); }

    char* stubs_;
    uint32_t field_;
};

}  // namespace luge::patch

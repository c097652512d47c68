// Reads and changes a probe in finished stubs, by the offset of its payload; channel/probe.h shows the code.
#pragma once

#include <cstdint>
#include <cstring>

namespace luge::patch {

class ProbeFields {
public:
    // `payload` points to a copy of the probe's payload and what follows it.
    ProbeFields(char* payload, uint32_t payload_field) : payload_(payload), field_(payload_field) {}

    uint32_t payload() const { return read(0); }
    unsigned routine() const { return (read(kToRoutine) + end()) / sizeof(uint64_t); }

    void set(uint32_t payload, unsigned routine) const {
        write(0, payload);
        write(kToRoutine, routine * sizeof(uint64_t) - end());
    }

private:
    static constexpr uint32_t kToRoutine = 6;  // past the payload and the opcode of the call

    uint32_t end() const { return field_ + kToRoutine + sizeof(uint32_t); }
    uint32_t read(uint32_t offset) const {
        uint32_t value = 0;
        std::memcpy(&value, payload_ + offset, sizeof value);
        return value;
    }
    void write(uint32_t offset, uint32_t value) const {
        std::memcpy(payload_ + offset, &value, sizeof value);
    }

    char* payload_;
    uint32_t field_;
};

}  // namespace luge::patch

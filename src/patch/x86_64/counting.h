// The code that counts a call of a demoted function. Nearly all calls take it, so it saves only what is live.
#pragma once

#include "patch/x86_64/assembler.h"
#include "patch/x86_64/liveness.h"

namespace luge::patch {

class CountingCode {
public:
    CountingCode(Assembler& assembler, uint32_t entry_address, DeadState dead, bool red_zone_is_free);

    // Falls through with the call counted. Sets the function's two fields.
    void write(PlannedFunction& function);
    // The way out for a thread that has no counters. It must lie shortly before the code that write() writes.
    void write_way_out(uint32_t timed_entry);

private:
    bool is_dead(uint8_t number) const { return (dead_.registers >> number & 1) != 0; }
    bool uses_stack() const;
    int32_t depth_at_test() const;
    void restore();

    Assembler& assembler_;
    uint32_t entry_address_;
    DeadState dead_;
    bool red_zone_is_free_;
    uint8_t scratch_;
    uint32_t way_out_ = 0;
};

}  // namespace luge::patch

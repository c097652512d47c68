// The code that counts a call of a demoted function. Nearly all calls take it, so it saves only what is live.
#pragma once

#include "patch/x86_64/assembler.h"
#include "patch/x86_64/liveness.h"

namespace luge::patch {

class CountingCode {
public:
    CountingCode(Assembler& assembler, uint32_t entry_address, DeadState dead, bool red_zone_is_free);

    // The ways out for a chosen call, which goes on at `timed_code`. They end where a cache line does.
    void write_ways_out(uint32_t timed_code);
    // Must follow them. Falls through with the call counted.
    void write();

private:
    bool is_dead(uint8_t number) const { return (dead_.registers >> number & 1) != 0; }
    bool saves_rax() const { return !dead_.flags && !is_dead(kRax); }
    bool skips_red_zone() const { return (!is_dead(scratch_) || saves_rax()) && !red_zone_is_free_; }
    void save();
    void restore();
    void begin_way_out(channel::DemotionField::Kind payload);
    uint32_t size_of_ways_out() const;

    Assembler& assembler_;
    uint32_t entry_address_;
    DeadState dead_;
    bool red_zone_is_free_;
    uint8_t scratch_;
    uint32_t without_counters_ = 0;  // the two ways out
    uint32_t counted_down_ = 0;
};

}  // namespace luge::patch

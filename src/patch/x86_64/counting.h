// The code that counts a call of a demoted function. Nearly all calls take it, so it saves only what is live.
#pragma once

#include "patch/x86_64/assembler.h"
#include "patch/x86_64/liveness.h"

namespace luge::patch {

class CountingCode {
public:
    CountingCode(Assembler& assembler, uint32_t entry_address, DeadState dead, bool red_zone_is_free);

    // Writes the code that hands a chosen call to the runtime, and then goes on at `timed_code`. It ends
    // where a cache line does.
    void write_slow_paths(uint32_t timed_code);
    // Writes the fast path, which falls through with the call counted. Call write_slow_paths() first.
    void write();

private:
    bool is_dead(uint8_t number) const { return (dead_.registers >> number & 1) != 0; }
    bool saves_rax() const { return !dead_.flags && !is_dead(kRax); }
    bool skips_red_zone() const { return (!is_dead(scratch_) || saves_rax()) && !red_zone_is_free_; }
    void save();
    void restore();
    void begin_slow_path(channel::DemotionField::Kind payload);
    uint32_t size_of_slow_paths() const;

    Assembler& assembler_;
    uint32_t entry_address_;
    DeadState dead_;
    bool red_zone_is_free_;
    uint8_t scratch_;
    // The offsets of the two slow paths.
    uint32_t without_counters_ = 0;
    uint32_t counted_down_ = 0;
};

}  // namespace luge::patch

// What `luge last` has found, and its three printers.
#pragma once

#include "analysis/counted_code.h"
#include "analysis/last_moments.h"
#include "analysis/open_waits.h"
#include "analysis/unusual_calls.h"
#include "support/json.h"
#include "support/output.h"

namespace luge::cli {

struct LastReport {
    const trace::Trace& trace;
    analysis::LastMoments moments;
    std::vector<analysis::CountedCode::Way> ways;  // to each thread's last counted function
    std::vector<analysis::RecentCall> recent;
    analysis::UnusualCalls unusual;
    analysis::OpenWaits waits;
    std::vector<bool> is_counted;  // by name
    bool stops_early = false;      // --to lies before the end of the trace
};

// `thread 12 (audit) waits for mutex accounts, which thread 11 (transfer) holds`
std::string wait_text(const analysis::OpenWait& wait);

// Long stacks are shortened unless `limit` is UINT64_MAX.
void print_last_table(Output& output, const LastReport& report, uint64_t limit);
void print_last_json(Output& output, const LastReport& report, const Json& heap);
void print_last_csv(Output& output, const LastReport& report);

}  // namespace luge::cli

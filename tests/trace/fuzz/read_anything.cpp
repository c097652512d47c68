#include "trace/fuzz/read_anything.h"

#include <cstring>

#include "analysis/call_census.h"
#include "analysis/call_tree.h"
#include "analysis/overview.h"
#include "analysis/statistics.h"
#include "formats/exporters.h"
#include "formats/statistics_csv.h"
#include "support/error.h"
#include "trace/block.h"
#include "trace/scratch_trace.h"

namespace luge::testing {
namespace {

void mend_checksums(std::string& bytes) {
    for (size_t offset = sizeof(trace::FileHeader); offset + sizeof(trace::BlockHeader) <= bytes.size();) {
        trace::BlockHeader header;
        std::memcpy(&header, &bytes[offset], sizeof header);
        header.checksum =
            trace::checksum(std::string_view(bytes).substr(offset + sizeof header, header.size));
        header.header_checksum = trace::header_checksum(header);
        std::memcpy(&bytes[offset], &header, sizeof header);
        offset += sizeof header + header.size;
    }
}

void analyse(const analysis::Selection& selection) {
    Output output("/dev/null");
    analysis::survey(selection);
    formats::write_statistics_csv(selection.trace(), analysis::compute_statistics(selection).rows, output);
    analysis::callers_of(analysis::build_call_tree(selection).tree,
                         std::vector<uint8_t>(selection.trace().names.size(), 1));
    if (!selection.knows_ends_everywhere()) return;
    analysis::duration_for_at_most(selection, 1);
    for (const formats::Exporter& exporter : formats::kExporters)
        if (exporter.write != nullptr) exporter.write(selection, {}, output);
}

}  // namespace

void read_anything(std::string bytes) {
    static const ScratchFolder folder;
    mend_checksums(bytes);
    write_bytes(folder.path() / "any.luge", bytes);
    try {
        const trace::Trace trace(folder.path());
        analyse(analysis::Selection(trace, {}));
        analyse(analysis::Selection(trace, {.from = trace.end / 4, .to = trace.end + 1, .min_duration = 1}));
    } catch (const Error&) {
        // A refusal with a message is a right answer.
    }
}

}  // namespace luge::testing

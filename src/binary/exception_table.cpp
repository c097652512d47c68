// The layout that the personality routines of C, C++, Rust and Ada share: a header, then the call sites.
#include "binary/exception_table.h"

#include "binary/byte_reader.h"

namespace luge::binary {

std::optional<std::vector<uint64_t>> read_landing_pads(Bytes table, uint64_t address, uint64_t function,
                                                       uint64_t size) {
    ByteReader reader(table, address);
    auto base_encoding = reader.read<uint8_t>();
    uint64_t base = base_encoding == ByteReader::kOmitted ? function : reader.read_encoded(base_encoding);
    if (reader.read<uint8_t>() != ByteReader::kOmitted) reader.read_uleb();  // where the types are
    auto encoding = reader.read<uint8_t>();
    ByteReader sites = reader.take(reader.read_uleb());

    // A function in several sections has a header for each, and the sites of each run on over the later
    // headers.
    const bool may_run_on = base_encoding != ByteReader::kOmitted;
    std::vector<uint64_t> pads;
    for (uint64_t covered = 0; !sites.at_end();) {
        const uint64_t start = sites.read_encoded(encoding);
        const uint64_t length = sites.read_encoded(encoding);
        const uint64_t pad = sites.read_encoded(encoding);
        sites.read_uleb();  // action
        if (may_run_on && (!sites.ok() || start < covered || start > size || length - 1 >= size - start))
            return pads;
        covered = start + length;
        if (pad != 0) pads.push_back(base + pad);
    }
    return sites.ok() ? std::optional(pads) : std::nullopt;
}

}  // namespace luge::binary

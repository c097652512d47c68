// The layout that the personality routines of C, C++, Rust and Ada share: a header, then the call sites.
#include "binary/exception_table.h"

#include "binary/byte_reader.h"

namespace luge::binary {

std::optional<std::vector<uint64_t>> read_landing_pads(Bytes table, uint64_t address, uint64_t function) {
    ByteReader reader(table, address);
    auto base_encoding = reader.read<uint8_t>();
    uint64_t base = base_encoding == ByteReader::kOmitted ? function : reader.read_encoded(base_encoding);
    if (reader.read<uint8_t>() != ByteReader::kOmitted) reader.read_uleb();  // where the types are
    auto encoding = reader.read<uint8_t>();
    ByteReader sites = reader.take(reader.read_uleb());

    std::vector<uint64_t> pads;
    while (!sites.at_end()) {
        sites.read_encoded(encoding);  // start
        sites.read_encoded(encoding);  // length
        if (uint64_t pad = sites.read_encoded(encoding)) pads.push_back(base + pad);
        sites.read_uleb();  // action
    }
    return sites.ok() ? std::optional(pads) : std::nullopt;
}

}  // namespace luge::binary

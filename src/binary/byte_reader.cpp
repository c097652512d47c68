// The pointer encodings of unwind and exception tables.
#include "binary/byte_reader.h"

#include <dwarf.h>

namespace luge::binary {

uint64_t ByteReader::read_encoded(uint8_t encoding) {
    if (encoding == kOmitted) return 0;
    uint64_t field = address_;
    uint64_t value = 0;
    switch (encoding & 0x0f) {
        case DW_EH_PE_absptr:
        case DW_EH_PE_udata8:
        case DW_EH_PE_sdata8:
            value = read<uint64_t>();
            break;
        case DW_EH_PE_uleb128:
            value = read_uleb();
            break;
        case DW_EH_PE_udata2:
            value = read<uint16_t>();
            break;
        case DW_EH_PE_udata4:
            value = read<uint32_t>();
            break;
        case DW_EH_PE_sleb128:
            value = read_sleb();
            break;
        case DW_EH_PE_sdata2:
            value = read<int16_t>();
            break;
        case DW_EH_PE_sdata4:
            value = read<int32_t>();
            break;
        default:
            fail();
    }
    uint8_t base = encoding & 0x70;
    if (base != DW_EH_PE_absptr && base != DW_EH_PE_pcrel) fail();
    // Zero means "none" in every encoding.
    return base == DW_EH_PE_pcrel && value != 0 ? field + value : value;
}

}  // namespace luge::binary

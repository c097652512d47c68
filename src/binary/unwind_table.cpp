// Splits `.eh_frame` into descriptions, and runs their instructions as far as the CFA goes.
#include "binary/unwind_table.h"

#include <dwarf.h>

#include <optional>
#include <unordered_map>

#include "binary/byte_reader.h"

namespace luge::binary {
namespace {

struct CommonEntry {
    FrameDescription shared;
    bool has_extra_data = false;
    uint8_t address_encoding = DW_EH_PE_absptr;
    uint8_t exception_table_encoding = ByteReader::kOmitted;
};

std::optional<CommonEntry> read_common_entry(ByteReader reader) {
    CommonEntry entry;
    auto version = reader.read<uint8_t>();
    std::string_view augmentation = reader.read_text();
    entry.has_extra_data = augmentation.starts_with('z');
    if ((version != 1 && version != 3) || (!entry.has_extra_data && !augmentation.empty()))
        return std::nullopt;
    entry.shared.code_alignment = reader.read_uleb();
    entry.shared.data_alignment = reader.read_sleb();
    entry.shared.return_column = version == 1 ? reader.read<uint8_t>() : reader.read_uleb();
    if (entry.has_extra_data) {
        ByteReader extra = reader.take(reader.read_uleb());
        for (char letter : augmentation.substr(1)) {
            switch (letter) {
                case 'R':
                    entry.address_encoding = extra.read<uint8_t>();
                    break;
                case 'L':
                    entry.exception_table_encoding = extra.read<uint8_t>();
                    break;
                case 'P':
                    extra.read_encoded(extra.read<uint8_t>());
                    break;
                case 'S':
                    entry.shared.signal_frame = true;
                    break;
                default:
                    extra.fail();
            }
        }
        if (!extra.ok()) return std::nullopt;
    }
    entry.shared.initial_instructions = reader.rest();
    return reader.ok() ? std::optional(entry) : std::nullopt;
}

std::optional<FrameDescription> read_description(ByteReader reader, const CommonEntry& common) {
    FrameDescription description = common.shared;
    description.address = reader.read_encoded(common.address_encoding);
    description.size = reader.read_encoded(common.address_encoding & 0x0f);
    if (common.has_extra_data) {
        ByteReader extra = reader.take(reader.read_uleb());
        description.exception_table = extra.read_encoded(common.exception_table_encoding);
        if (!extra.ok()) return std::nullopt;
    }
    description.instructions = reader.rest();
    // Linkers zero the entries of code that they discard.
    if (!reader.ok() || description.address == 0 || description.size == 0) return std::nullopt;
    return description;
}

class RowReader {
public:
    RowReader(const FrameDescription& description, std::vector<FrameRow>& rows)
        : description_(description), rows_(rows), row_{.address = description.address} {}

    bool run(Bytes instructions) {
        ByteReader reader(instructions, 0);
        while (!reader.at_end()) step(reader);
        return reader.ok();
    }

    void advance(uint64_t distance) {
        if (distance == 0) return;
        if (rows_.empty() || !rows_.back().same_rule(row_)) rows_.push_back(row_);
        row_.address += distance * description_.code_alignment;
    }

private:
    int64_t scaled(int64_t offset) const {
        return static_cast<int64_t>(static_cast<uint64_t>(offset) * description_.data_alignment);
    }

    void set_rule(uint64_t column, bool undefined = false) {
        if (column == description_.return_column) row_.outermost = undefined;
    }

    void step(ByteReader& reader) {
        auto code = reader.read<uint8_t>();
        uint8_t operand = code & 0x3f;
        switch (code >= 0x40 ? code & 0xc0 : code) {
            case DW_CFA_nop:
                break;
            case DW_CFA_advance_loc:
                advance(operand);
                break;
            case DW_CFA_advance_loc1:
                advance(reader.read<uint8_t>());
                break;
            case DW_CFA_advance_loc2:
                advance(reader.read<uint16_t>());
                break;
            case DW_CFA_advance_loc4:
                advance(reader.read<uint32_t>());
                break;
            case DW_CFA_def_cfa:
                row_.base = reader.read_uleb();
                row_.offset = static_cast<int64_t>(reader.read_uleb());
                break;
            case DW_CFA_def_cfa_sf:
                row_.base = reader.read_uleb();
                row_.offset = scaled(reader.read_sleb());
                break;
            case DW_CFA_def_cfa_register:
                row_.base = reader.read_uleb();
                break;
            case DW_CFA_def_cfa_offset:
                row_.offset = static_cast<int64_t>(reader.read_uleb());
                break;
            case DW_CFA_def_cfa_offset_sf:
                row_.offset = scaled(reader.read_sleb());
                break;
            case DW_CFA_def_cfa_expression:
                row_.base = FrameRow::kComputed;
                reader.take(reader.read_uleb());
                break;
            case DW_CFA_remember_state:
                remembered_.push_back(row_);
                break;
            case DW_CFA_restore_state:
                if (remembered_.empty()) return reader.fail();
                remembered_.back().address = row_.address;
                row_ = remembered_.back();
                remembered_.pop_back();
                break;
            case DW_CFA_undefined:
                set_rule(reader.read_uleb(), true);
                break;
            case DW_CFA_restore:
                set_rule(operand);
                break;
            case DW_CFA_offset:
                set_rule(operand);
                reader.read_uleb();
                break;
            case DW_CFA_restore_extended:
            case DW_CFA_same_value:
                set_rule(reader.read_uleb());
                break;
            case DW_CFA_offset_extended:
            case DW_CFA_offset_extended_sf:
            case DW_CFA_GNU_negative_offset_extended:
            case DW_CFA_val_offset:
            case DW_CFA_val_offset_sf:
            case DW_CFA_register:
                set_rule(reader.read_uleb());
                reader.read_uleb();
                break;
            case DW_CFA_expression:
            case DW_CFA_val_expression:
                set_rule(reader.read_uleb());
                reader.take(reader.read_uleb());
                break;
            case DW_CFA_GNU_args_size:
                reader.read_uleb();
                break;
            default:
                reader.fail();
        }
    }

    const FrameDescription& description_;
    std::vector<FrameRow>& rows_;
    FrameRow row_;
    std::vector<FrameRow> remembered_;
};

}  // namespace

std::vector<FrameDescription> read_unwind_table(Bytes table, uint64_t address) {
    std::vector<FrameDescription> descriptions;
    std::unordered_map<uint64_t, CommonEntry> common_entries;
    ByteReader reader(table, address);
    while (!reader.at_end()) {
        uint64_t start = reader.address();
        uint64_t length = reader.read<uint32_t>();
        if (length == UINT32_MAX) length = reader.read<uint64_t>();
        ByteReader entry = reader.take(length);
        if (length == 0 || !reader.ok()) break;
        uint64_t link_address = entry.address();
        if (auto link = entry.read<uint32_t>(); link == 0) {
            if (auto common = read_common_entry(entry)) common_entries[start] = *common;
        } else if (auto common = common_entries.find(link_address - link); common != common_entries.end()) {
            if (auto description = read_description(entry, common->second))
                descriptions.push_back(*description);
        }
    }
    return descriptions;
}

std::vector<FrameDescription> read_unwind_table(const ElfFile& file) {
    if (const Section* section = file.find_section(".eh_frame"))
        return read_unwind_table(section->bytes, section->address);
    if (file.unwind_header_address() == 0) return {};
    ByteReader header(file.bytes_at(file.unwind_header_address()), file.unwind_header_address());
    auto version = header.read<uint8_t>();
    auto encoding = header.read<uint8_t>();
    header.take(2);
    uint64_t address = header.read_encoded(encoding);
    if (version != 1 || !header.ok()) return {};
    return read_unwind_table(file.bytes_at(address), address);
}

bool read_frame_rows(const FrameDescription& description, std::vector<FrameRow>& rows) {
    rows.clear();
    RowReader reader(description, rows);
    bool sound = reader.run(description.initial_instructions) && reader.run(description.instructions);
    reader.advance(1);
    return sound;
}

}  // namespace luge::binary

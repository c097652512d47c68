// Splits `.eh_frame` into descriptions.
#include "binary/unwind_table.h"

#include <dwarf.h>

#include <algorithm>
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

// The next entry without its length. It is at its end if the table is, or if the length is damaged.
ByteReader take_entry(ByteReader& table) {
    uint64_t length = table.read<uint32_t>();
    if (length == UINT32_MAX) length = table.read<uint64_t>();
    return table.take(length);
}

std::optional<FrameDescription> read_description_at(const ElfFile& file, uint64_t address) {
    auto entry_at = [&](uint64_t start) {
        ByteReader table(file.bytes_at(start), start);
        return take_entry(table);
    };
    ByteReader entry = entry_at(address);
    const uint64_t link_address = entry.address();
    ByteReader linked = entry_at(link_address - entry.read<uint32_t>());
    const std::optional<CommonEntry> common =
        linked.read<uint32_t>() == 0 ? read_common_entry(linked) : std::nullopt;
    return common ? read_description(entry, *common) : std::nullopt;
}

// `.eh_frame_hdr`, which the linker makes.
struct Header {
    uint64_t table_address = 0;  // 0 if the file has no sound header
    Bytes sorted_entries;        // empty if it has none, or not as SortedEntry describes them
};

// An entry of the header's sorted list. Its addresses are relative to the header.
struct SortedEntry {
    int32_t code;
    int32_t description;
};

Header read_header(const ElfFile& file) {
    if (file.unwind_header_address() == 0) return {};
    ByteReader reader(file.bytes_at(file.unwind_header_address()), file.unwind_header_address());
    const auto [version, address_encoding, count_encoding, entry_encoding] =
        reader.read<std::array<uint8_t, 4>>();
    Header header{reader.read_encoded(address_encoding)};
    if (version != 1 || !reader.ok()) return {};
    if (entry_encoding == (DW_EH_PE_datarel | DW_EH_PE_sdata4))
        header.sorted_entries = reader.take(reader.read_encoded(count_encoding) * sizeof(SortedEntry)).rest();
    return header;
}

}  // namespace

std::vector<FrameDescription> read_unwind_table(Bytes table, uint64_t address) {
    std::vector<FrameDescription> descriptions;
    std::unordered_map<uint64_t, CommonEntry> common_entries;
    ByteReader reader(table, address);
    while (!reader.at_end()) {
        uint64_t start = reader.address();
        ByteReader entry = take_entry(reader);
        if (entry.at_end()) break;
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
    const uint64_t address = read_header(file).table_address;
    return address != 0 ? read_unwind_table(file.bytes_at(address), address)
                        : std::vector<FrameDescription>();
}

UnwindIndex::UnwindIndex(const ElfFile& file)
    : file_(file), sorted_entries_(read_header(file).sorted_entries) {
    if (!sorted_entries_.empty()) return;
    descriptions_ = read_unwind_table(file);
    std::ranges::sort(descriptions_, {}, &FrameDescription::address);
}

std::optional<FrameDescription> UnwindIndex::last_up_to(uint64_t address) const {
    if (sorted_entries_.empty()) {
        const auto after = std::ranges::upper_bound(descriptions_, address, {}, &FrameDescription::address);
        return after != descriptions_.begin() ? std::optional(after[-1]) : std::nullopt;
    }
    const uint64_t base = file_.unwind_header_address();
    auto entry = [&](size_t index) {
        return load<SortedEntry>(sorted_entries_, index * sizeof(SortedEntry));
    };
    size_t first = 0;
    for (size_t end = sorted_entries_.size() / sizeof(SortedEntry); end - first > 1;) {
        const size_t middle = (first + end) / 2;
        (base + entry(middle).code <= address ? first : end) = middle;
    }
    return read_description_at(file_, base + entry(first).description);
}

std::optional<FrameDescription> UnwindIndex::find(uint64_t address) const {
    const std::optional<FrameDescription> found = last_up_to(address);
    return found && address - found->address < found->size ? found : std::nullopt;
}

}  // namespace luge::binary

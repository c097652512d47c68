#include "trace/block.h"

#include <xxhash.h>
#define ZSTD_STATIC_LINKING_ONLY  // for the name of one parameter
#include <zstd.h>

#include <cstddef>
#include <cstring>
#include <memory>

#include "trace/varint.h"

namespace luge::trace {
namespace {

// Below this, zstd's frame and tables outweigh what it saves.
constexpr size_t kLeastCompressed = 128;
// The best that zstd can do is four bytes for 128 KiB.
constexpr uint64_t kMaxRatio = 32768;

using Compressor = std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)>;

Compressor make_compressor(Column::Content content) {
    Compressor compressor(ZSTD_createCCtx(), ZSTD_freeCCtx);
    if (!compressor) throw std::bad_alloc();
    auto set = [&](ZSTD_cParameter name, int value) {
        ZSTD_CCtx_setParameter(compressor.get(), name, value);
    };
    if (content == Column::kNoisy) {
        // The lowest level all but skips the search, and would skip the entropy coding too.
        set(ZSTD_c_compressionLevel, ZSTD_minCLevel());
        set(ZSTD_c_literalCompressionMode, ZSTD_ps_enable);
    } else {
        set(ZSTD_c_compressionLevel, 1);
    }
    return compressor;
}

void append_column(std::string& out, const Column& column) {
    thread_local const Compressor compressors[] = {make_compressor(Column::kRepetitive),
                                                   make_compressor(Column::kNoisy)};
    thread_local std::string packed;
    std::string_view stored = column.bytes;
    if (stored.size() >= kLeastCompressed) {
        if (packed.size() < stored.size()) packed.resize(stored.size());
        // With less room than the input, zstd fails where it would not save anything.
        ZSTD_CCtx* compressor = compressors[column.content].get();
        size_t size =
            ZSTD_compress2(compressor, packed.data(), stored.size() - 1, stored.data(), stored.size());
        if (!ZSTD_isError(size)) stored = {packed.data(), size};
    }
    ColumnHeader header{static_cast<uint32_t>(column.bytes.size()), static_cast<uint32_t>(stored.size())};
    out += bytes_of(&header);
    out += stored;
}

std::string_view decompress(std::string_view stored, uint32_t size, std::string& storage) {
    thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> decompressor(ZSTD_createDCtx(),
                                                                                         ZSTD_freeDCtx);
    if (!decompressor) throw std::bad_alloc();
    if (size > kMaxColumnBytes || size > stored.size() * kMaxRatio)
        throw DamagedBlock("a column is too large");
    if (storage.size() < size) storage.resize(size);
    if (ZSTD_decompressDCtx(decompressor.get(), storage.data(), size, stored.data(), stored.size()) != size)
        throw DamagedBlock("a column does not decompress");
    return {storage.data(), size};
}

}  // namespace

uint32_t checksum(std::string_view bytes) {
    return static_cast<uint32_t>(XXH64(bytes.data(), bytes.size(), 0));
}

uint32_t header_checksum(const BlockHeader& header) {
    return checksum(bytes_of(&header).substr(0, offsetof(BlockHeader, header_checksum)));
}

bool is_sound(const BlockHeader& header) {
    return header.sync == kSyncMarker && header.header_checksum == header_checksum(header) &&
           header.size <= kMaxBlockBytes && header.from >= -kMaxTime && header.from <= header.to &&
           header.to <= kMaxTime;
}

void append_block(std::string& out, BlockHeader header, std::initializer_list<Column> columns) {
    const size_t start = out.size();
    out.resize(start + sizeof header);
    for (const Column& column : columns) append_column(out, column);
    std::string_view payload = std::string_view(out).substr(start + sizeof header);
    header.size = payload.size();
    header.checksum = checksum(payload);
    header.header_checksum = header_checksum(header);
    std::memcpy(&out[start], &header, sizeof header);
}

size_t count_columns(std::string_view payload) {
    size_t count = 0;
    for (ColumnHeader header; payload.size() >= sizeof header; count++) {
        std::memcpy(&header, payload.data(), sizeof header);
        payload.remove_prefix(std::min(payload.size(), sizeof header + header.stored_size));
    }
    return count;
}

std::string_view unpack_column(std::string_view payload, size_t index, std::string& storage) {
    for (;; index--) {
        ColumnHeader header;
        if (payload.size() < sizeof header) throw DamagedBlock("a column is missing");
        std::memcpy(&header, payload.data(), sizeof header);
        payload.remove_prefix(sizeof header);
        if (header.stored_size > payload.size()) throw DamagedBlock("a column overruns its block");
        std::string_view stored = payload.substr(0, header.stored_size);
        if (index == 0)
            return header.size == stored.size() ? stored : decompress(stored, header.size, storage);
        payload.remove_prefix(stored.size());
    }
}

}  // namespace luge::trace

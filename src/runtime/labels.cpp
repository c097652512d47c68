#include "runtime/labels.h"

#include "runtime/bytes.h"
#include "runtime/system.h"

namespace luge::runtime {
namespace {

constexpr size_t kChunkSize = 256 << 10;
constexpr unsigned kBucketBits = 16;
constexpr Text kEllipsis = {"...", 3};

static_assert(sizeof(channel::LabelDefinition) + LUGE_MAX_KEY_BYTES + LUGE_MAX_NAME_BYTES <=
              channel::kMaxMessageSize);

struct Chunk {
    std::atomic<size_t> used;
};

std::atomic<Chunk*> current_chunk;
std::atomic<Label*> buckets[1 << kBucketBits];
std::atomic<Label*> private_labels;
std::atomic<uint32_t> label_count;

uint8_t* allocate(size_t size) {
    size = (size + alignof(Label) - 1) / alignof(Label) * alignof(Label);
    for (Chunk* chunk = current_chunk.load();;) {
        if (chunk != nullptr) {
            const size_t start = sizeof(Chunk) + chunk->used.fetch_add(size);
            if (start + size <= kChunkSize) return reinterpret_cast<uint8_t*>(chunk) + start;
        }
        auto* fresh = reinterpret_cast<Chunk*>(map_private(kChunkSize));
        if (fresh == nullptr) return nullptr;
        if (current_chunk.compare_exchange_strong(chunk, fresh))
            chunk = fresh;
        else
            sys(SYS_munmap, fresh, kChunkSize);
    }
}

// Calls `visit` with each piece of what follows a label in memory.
template <typename Visit>
void for_each_piece(const LabelKey& key, Visit visit) {
    visit(key.group);
    if (key.text.size <= LUGE_MAX_NAME_BYTES) {
        visit(key.text);
    } else {
        constexpr size_t kMostContinuations = 3;  // of a UTF-8 sequence, which should stay whole
        constexpr size_t kKept = LUGE_MAX_NAME_BYTES - kEllipsis.size;
        size_t kept = kKept;
        while (kept > kKept - kMostContinuations && (key.text.bytes[kept] & 0xc0) == 0x80) kept--;
        visit({key.text.bytes, kept});
        visit(kEllipsis);
    }
    for (size_t index = 0; index < key.field_count; index++) {
        const Text name = text_of(key.fields[index].name);
        const char head[] = {static_cast<char>(key.fields[index].type), static_cast<char>(name.size)};
        visit({head, sizeof head});
        visit(name);
    }
}

struct Measure {
    uint32_t hash;
    size_t size;
    size_t text_size;
};

Measure measure(const LabelKey& key) {
    constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
    uint64_t hash = static_cast<uint64_t>(key.sort);
    auto mix = [&](uint64_t word) { hash = (hash ^ hash >> 29 ^ word) * kGoldenRatio; };
    size_t size = 0;
    for_each_piece(key, [&](Text piece) {
        size_t done = 0;
        for (; done + 8 <= piece.size; done += 8) mix(load<uint64_t>(piece.bytes + done));
        uint64_t rest = piece.size;
        for (; done < piece.size; done++) rest = rest << 8 | static_cast<uint8_t>(piece.bytes[done]);
        mix(rest);
        size += piece.size;
    });
    size_t text_size = size - key.group.size;
    for (size_t index = 0; index < key.field_count; index++)
        text_size -= 2 + text_length(key.fields[index].name);
    return {static_cast<uint32_t>(hash >> 32), size, text_size};
}

bool is_label_for(const Label& label, const LabelKey& key, const Measure& measured) {
    bool same = label.hash == measured.hash && label.sort == key.sort && label.group_size == key.group.size &&
                label.text_size == measured.text_size && label.field_count == key.field_count;
    if (!same) return false;
    const char* stored = label.group().bytes;
    for_each_piece(key, [&](Text piece) {
        same = same && equal_bytes(stored, piece.bytes, piece.size);
        stored += piece.size;
    });
    return same;
}

Label* make_label(const LabelKey& key, const Measure& measured) {
    auto* label = reinterpret_cast<Label*>(allocate(sizeof(Label) + measured.size));
    if (label == nullptr) return nullptr;
    label->hash = measured.hash;
    label->sort = key.sort;
    label->group_size = key.group.size;
    label->text_size = measured.text_size;
    label->field_count = key.field_count;
    void* end = label + 1;
    for_each_piece(key, [&](Text piece) { end = copy_bytes(end, piece.bytes, piece.size); });
    return label;
}

Label* find_or_add(const LabelKey& key, bool may_add) {
    const Measure measured = measure(key);
    std::atomic<Label*>& bucket = buckets[measured.hash >> (32 - kBucketBits)];
    Label* fresh = nullptr;
    for (Label* first = bucket.load(std::memory_order_acquire);;) {
        for (Label* label = first; label != nullptr; label = label->next)
            if (is_label_for(*label, key, measured)) return label;
        if (fresh == nullptr && may_add) fresh = make_label(key, measured);
        if (fresh == nullptr) return nullptr;
        fresh->next = first;
        if (bucket.compare_exchange_strong(first, fresh)) break;
    }
    label_count.fetch_add(1);
    return fresh;
}

}  // namespace

Text text_of(const char* text) { return {text, text_length(text)}; }

Text key_of(const char* text) {
    const size_t length = text_length(text);
    return {text, length < LUGE_MAX_KEY_BYTES ? length : LUGE_MAX_KEY_BYTES};
}

Label* find_label(LabelKey key) {
    if (Label* label = find_or_add(key, label_count.load(std::memory_order_relaxed) < LUGE_MAX_NAMES))
        return label;
    key.text = text_of("(too many names)");
    return find_or_add(key, true);
}

Label* make_private_label(LabelKey key, luge_tracer_t tracer, uint32_t number) {
    Label* label = make_label(key, measure(key));
    if (label == nullptr) return nullptr;
    label->tracer = tracer;
    label->number = number;
    label->next = private_labels.load();
    while (!private_labels.compare_exchange_weak(label->next, label)) {
    }
    return label;
}

void forget_label_ids(unsigned connection_index) {
    auto forget_from = [connection_index](Label* label) {
        for (; label != nullptr; label = label->next)
            label->ids[connection_index].store(0, std::memory_order_relaxed);
    };
    for (const std::atomic<Label*>& bucket : buckets) forget_from(bucket.load());
    forget_from(private_labels.load());
}

}  // namespace luge::runtime

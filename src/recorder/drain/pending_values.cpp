#include "recorder/drain/pending_values.h"

#include <bit>
#include <cstring>
#include <optional>

#include "channel/record.h"
#include "recorder/base/packing.h"
#include "support/secrets.h"
#include "trace/arguments.h"
#include "trace/layout.h"

namespace luge::recorder {
namespace {

using channel::ValueType;

constexpr size_t kMostPendingBytes = 8 << 20;
// So that a note of many long values still has room for the others.
constexpr size_t kRoomForLongValues = trace::kMaxNoteBytes - (64 << 10);

struct Gathered {
    channel::ValuePiece head;
    std::string key;
    std::string bytes;
};

void append(std::string& note, Gathered value) {
    const uint64_t bits = value.head.bits;
    trace::Argument argument{.key = std::move(value.key)};
    value.bytes.resize(
        std::min(value.bytes.size(), kRoomForLongValues - std::min(note.size(), kRoomForLongValues)));
    const uint64_t cut_from = value.head.size > value.bytes.size() ? value.head.size : 0;
    switch (value.head.type) {
        case ValueType::kSigned:
            argument.value = static_cast<int64_t>(bits);
            break;
        case ValueType::kUnsigned:
            argument.value = bits;
            break;
        case ValueType::kReal:
            argument.value = std::bit_cast<double>(bits);
            break;
        case ValueType::kAddress:
            argument.value = trace::Address{bits};
            break;
        case ValueType::kText:
            argument.value = std::move(value.bytes);
            argument.cut_from = cut_from;
            break;
        case ValueType::kBytes:
            argument.value = trace::Blob{std::move(value.bytes)};
            argument.cut_from = cut_from;
            break;
        default:
            return;
    }
    trace::append_argument(note, argument);
}

// Pending values go into the journal, so the secrets in a URL are masked now, and not only in the note.
std::string masked_piece(std::string_view message) {
    channel::ValuePiece head{};
    std::memcpy(&head, message.data(), sizeof head);
    if (head.type != ValueType::kText || !may_have_url(message)) return std::string(message);
    const std::string_view before = message.substr(0, sizeof head + head.key_size);
    std::string piece = std::string(before) + masked_urls(message.substr(before.size()));
    head.size += piece.size() - message.size();
    std::memcpy(piece.data(), &head, sizeof head);
    return piece;
}

}  // namespace

bool add_value_piece(std::string& pending, std::string_view message) {
    if (message.size() < sizeof(channel::ValuePiece) || pending.size() > kMostPendingBytes) return false;
    pending += Packer().add(masked_piece(message)).take();
    return true;
}

std::string arguments_from(std::string_view pending) {
    std::string note;
    std::optional<Gathered> value;
    std::string message;
    for (Unpacker messages(pending); !messages.done();) {
        messages.get(message);
        channel::ValuePiece head{};
        std::memcpy(&head, message.data(), sizeof head);
        const std::string_view rest = std::string_view(message).substr(sizeof head);
        const std::string_view key = rest.substr(0, head.key_size);
        if (head.type != ValueType::kMore) {
            if (value) append(note, std::move(*value));
            value = {head, std::string(key)};
        }
        if (value) value->bytes += rest.substr(key.size());
    }
    if (value) append(note, std::move(*value));
    return note;
}

}  // namespace luge::recorder

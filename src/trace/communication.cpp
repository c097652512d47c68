#include "trace/communication.h"

#include "trace/arguments.h"

namespace luge::trace {

Communication::Communication(std::string_view note) {
    for (ArgumentReader argument(note); argument.next();) {
        const std::string_view key = argument.key;
        if (const auto* text = std::get_if<std::string_view>(&argument.value)) {
            if (key == kFlowStepKey)
                step = *text == "start" ? Step::kSent : *text == "end" ? Step::kReceived : Step::kSeen;
            if (key == "lock") lock = *text == "exclusive" ? Lock::kExclusive : Lock::kShared;
        } else if (const auto* natural = std::get_if<uint64_t>(&argument.value)) {
            if (key == kFlowIdKey) message = *natural;
            if (key == "collective") collective = *natural;
            if (key == kBytesKey) bytes = *natural;
            if (key == "communicator") communicator = *natural;
            if (key == "request") request = *natural;
            if (key == "operation") operation = static_cast<Collective>(*natural);
            if (key == "cancelled") is_cancelled = true;
            if (key == "after_work") follows_work = true;
            if (key == "parent") parent = *natural;
        } else if (const auto* integer = std::get_if<int64_t>(&argument.value)) {
            const auto number = static_cast<int>(*integer);
            if (key == kPeerKey) peer = number;
            if (key == "root") root = number;
            if (key == "ranks") ranks = number;
            if (key == "remote_ranks") remote_ranks = number;
            if (key == "tag") tag = number;
            if (key == "rank") rank = number;
            if (key == "leader") leader = number;
        }
    }
}

bool is_barrier(const Name& name, const Communication& arguments) {
    // Between two groups, a rank need not wait for its own.
    return arguments.remote_ranks == 0 && (name.meaning == Meaning::kJobBarrier ||
                                           (name.meaning == Meaning::kJobExchange && arguments.bytes > 0));
}

}  // namespace luge::trace

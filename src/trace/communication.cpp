#include "trace/communication.h"

#include "trace/arguments.h"

namespace luge::trace {

Communication::Communication(std::string_view note) {
    for (ArgumentReader argument(note); argument.next();) {
        const std::string_view key = argument.key;
        if (const auto* text = std::get_if<std::string_view>(&argument.value);
            text != nullptr && key == kFlowStepKey) {
            step = *text == "start" ? Step::kSent : *text == "end" ? Step::kReceived : Step::kSeen;
        } else if (const auto* natural = std::get_if<uint64_t>(&argument.value)) {
            if (key == kFlowIdKey) message = *natural;
            if (key == "collective") collective = *natural;
            if (key == kBytesKey) bytes = *natural;
            if (key == "communicator") communicator = *natural;
        } else if (const auto* integer = std::get_if<int64_t>(&argument.value)) {
            if (key == kPeerKey) peer = static_cast<int>(*integer);
            if (key == "root") root = static_cast<int>(*integer);
            if (key == "ranks") ranks = static_cast<int>(*integer);
            if (key == "tag") tag = static_cast<int>(*integer);
        }
    }
}

bool is_barrier(const Name& name, const Communication& arguments) {
    return name.meaning == Meaning::kJobBarrier ||
           (name.meaning == Meaning::kJobExchange && arguments.bytes > 0);
}

}  // namespace luge::trace

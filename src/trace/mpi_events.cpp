#include "trace/mpi_events.h"

#include "trace/arguments.h"

namespace luge::trace {

MpiEvent mpi_event(const Name& name) {
    if (name.kind != Kind::kMpi) return MpiEvent::kNone;
    if (name.role == Role::kCall) return MpiEvent::kCall;
    if (name.role == Role::kFlow) return MpiEvent::kMessage;
    return name.text == "awaited" ? MpiEvent::kAwaited : MpiEvent::kNone;
}

MpiArguments::MpiArguments(std::string_view note) {
    for (const Argument& argument : read_arguments(note)) {
        const std::string& key = argument.key;
        if (const auto* text = std::get_if<std::string>(&argument.value);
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

bool is_meeting(const Name& name, const MpiArguments& arguments) {
    const std::string_view text = name.text;
    return text == "MPI_Barrier" ||
           (arguments.bytes > 0 &&
            (text == "MPI_Allreduce" || text == "MPI_Allgather" || text == "MPI_Alltoall"));
}

}  // namespace luge::trace

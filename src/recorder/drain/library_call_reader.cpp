#include "recorder/drain/library_call_reader.h"

#include <sys/syscall.h>

namespace luge::recorder {
namespace {

using trace::Activity;

trace::Name futex_wait() {
    return {.kind = trace::Kind::kLibrary, .text = "futex wait", .activity = Activity::kWait};
}

trace::NameId name_in_module_of(FunctionTable& functions, FunctionId function, trace::Name name) {
    name.module = functions.module_of(function).description.id;
    return functions.own_name(name);
}

// All futex operations go through `syscall`, so the call is named after its operation.
std::optional<trace::Name> futex_call(std::string_view words) {
    const auto arguments = take_head<std::array<uint64_t, 4>>(words);
    if (!arguments || (*arguments)[0] != SYS_futex) return std::nullopt;
    trace::Name name = futex_wait();
    if (channel::is_futex_wait((*arguments)[2])) return name;
    if (!channel::is_futex_wake((*arguments)[2])) return std::nullopt;
    const bool wakes_one = static_cast<int>((*arguments)[3]) == 1;
    name.text = wakes_one ? "futex wake" : "futex wake all";
    name.activity = wakes_one ? Activity::kSignal : Activity::kBroadcast;
    return name;
}

}  // namespace

trace::NameId name_of_futex_wait(FunctionTable& functions, FunctionId by_number) {
    return name_in_module_of(functions, by_number, futex_wait());
}

bool LibraryCallReader::read_start(std::string_view message, trace::Nanos time) {
    FunctionTable& functions = track_.context().functions;
    std::string_view words = message;
    const auto start = take_head<channel::CallStart>(words);
    const Signature* signature =
        start && start->function < functions.size() ? functions.signature(start->function) : nullptr;
    const uint64_t stack = start ? channel::stack_address(start->stack) : 0;
    if (signature == nullptr || stack == 0) return false;
    const auto function = static_cast<FunctionId>(start->function);
    if (signature->only_from_outside &&
        track_.process()->lies_in(functions.module_of(function), start->return_address))
        return true;
    if (signature->is_skipped) return true;
    // The sleep functions call each other, and only the outermost is the one that the program called.
    if (signature->activity == Activity::kSleep && !signature->shape.is_always_recorded &&
        sleeps_above(stack))
        return true;

    if (track_.context().scope.is_narrow() && track_.skips_entry(function, stack, time)) return true;
    if (functions.is_demoted(function)) {
        counts_.add_entry(functions.counter_of(function));
        return true;
    }

    trace::NameId name = functions.state(function);
    std::optional<std::string_view> arguments = values_.arguments(*signature, *track_.process(), message);
    if (!arguments) return false;
    if (signature->shape.role == channel::CallRole::kCallsByNumber) {
        if (std::optional<trace::Name> futex = futex_call(words)) {
            name = name_in_module_of(functions, function, *futex);
        } else {
            arguments = "";
        }
    }
    if (name == kUnnamedState) name = functions.name(function);
    track_.builder().enter_with({stack, function, name}, *arguments, track_.advance_to(time));
    track_.add_timed_calls(1);
    return true;
}

// Whether the caller is a sleep function too. A signal handler that interrupts a sleep is told apart by its
// frame, which is larger than theirs.
bool LibraryCallReader::sleeps_above(uint64_t stack) {
    constexpr uint64_t kLargestFrames = 256;
    if (track_.builder().calls().empty() || track_.builder().calls().back().stack - stack > kLargestFrames)
        return false;
    const Signature* caller = track_.context().functions.signature(track_.builder().calls().back().function);
    return caller != nullptr && caller->activity == Activity::kSleep;
}

bool LibraryCallReader::read_result(std::string_view message, trace::Nanos time) {
    std::string_view rest = message;
    const auto result = take_head<channel::CallResult>(rest);
    if (!result || channel::stack_address(result->stack) == 0) return false;
    track_.builder().exit_with(
        channel::stack_address(result->stack), track_.advance_to(time), result->return_address,
        [&](FunctionId function) {
            const Signature* signature = track_.context().functions.signature(function);
            return signature != nullptr ? values_.result(*signature, *track_.process(), message) : "";
        });
    return true;
}

}  // namespace luge::recorder

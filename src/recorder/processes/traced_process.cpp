#include "recorder/processes/traced_process.h"

#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "recorder/base/packing.h"
#include "support/secrets.h"
#include "trace/arguments.h"

namespace luge::recorder {
namespace {

using How = trace::ProcessEnd::How;

constexpr size_t kBiasesOfOneModule = 16;  // as many as the loader has namespaces

How how_of(channel::ExitFunction function) {
    switch (function) {
        case channel::ExitFunction::kReturn:
            return How::kReturn;
        case channel::ExitFunction::kExit:
            return How::kExit;
        case channel::ExitFunction::kQuickExit:
            return How::kQuickExit;
        case channel::ExitFunction::kImmediateExit:
            return How::kImmediateExit;
        case channel::ExitFunction::kAbort:
            return How::kAbort;
    }
    return How::kUnknown;
}

// Whether the test holds for the target's address in the module's file.
template <typename Test>
bool at_any_bias(const TracedProcess& process, const LoadedModule& module, uint32_t target, Test test) {
    if (module.description.id >= process.biases.size()) return false;
    return std::ranges::any_of(process.biases[module.description.id],
                               [&](uint64_t bias) { return test(target - static_cast<uint32_t>(bias)); });
}

}  // namespace

bool TracedProcess::is_inside(uint32_t function, uint32_t target) const {
    const LoadedModule& module = functions.module_of(function);
    const patch::PlannedFunction& code = functions.planned(function);
    return at_any_bias(*this, module, target, [&](uint32_t address) {
        // An indirect jump to the first byte passes the entry probe, and so is a call.
        return (address != code.address && address - code.address < code.size) ||
               std::ranges::any_of(code.parts.of(module.parts),
                                   [&](patch::CodeRange part) { return address - part.address < part.size; });
    });
}

bool TracedProcess::leads_to(uint32_t caller, uint32_t target, uint32_t callee) const {
    auto is_entry = [&](uint32_t address) { return address == functions.planned(callee).address; };
    // The first call through a lazily bound slot goes to the PLT, which hands it to the loader.
    auto is_import = [&](uint32_t address) { return functions.is_import_of(caller, address, callee); };
    return at_any_bias(*this, functions.module_of(callee), target, is_entry) ||
           at_any_bias(*this, functions.module_of(caller), target, is_import);
}

std::optional<trace::NameId> TracedProcess::counted_function_at(uint32_t target) const {
    std::optional<trace::NameId> found;
    for (const auto& entry : functions.counted_ranges()) {
        auto is_counted = [&, &ranges = entry.second](uint32_t address) {
            const auto after =
                std::ranges::upper_bound(ranges, address, {}, &FunctionTable::CountedRange::address);
            if (after != ranges.begin() && address - after[-1].address < after[-1].size)
                found = after[-1].name;
            return found.has_value();
        };
        if (at_any_bias(*this, *entry.first, target, is_counted)) break;
    }
    return found;
}

std::string TracedProcess::unseen_result(uint32_t function) const {
    std::string note;
    const Signature* signature = functions.signature(function);
    if (signature == nullptr || !signature->shape.is_function) return note;
    for (const Parameter& result : signature->results)
        trace::append_argument(note, {result.key, trace::Unknown()});
    return note;
}

bool TracedProcess::leads_to_adapter(uint32_t caller, uint32_t target) const {
    const LoadedModule& from = functions.module_of(caller);
    for (trace::ModuleId id = 0; id < biases.size(); id++) {
        const LoadedModule* to = functions.module(id);
        if (to == nullptr || !to->has_adapter) continue;
        auto is_code = [&](uint32_t address) {
            return address >= to->low_address && address < to->high_address;
        };
        auto is_import = [&](uint32_t address) { return from.import_from(*to, address).has_value(); };
        if (at_any_bias(*this, *to, target, is_code) || at_any_bias(*this, from, target, is_import))
            return true;
    }
    return false;
}

bool TracedProcess::lies_in(const LoadedModule& module, uint64_t address) const {
    return module.description.id < biases.size() &&
           std::ranges::any_of(biases[module.description.id], [&](uint64_t bias) {
               return address - bias >= module.low_address && address - bias < module.high_address;
           });
}

std::pair<const LoadedModule*, uint64_t> TracedProcess::locate(uint64_t address) const {
    // A module that was loaded later may have the addresses of an earlier one.
    for (trace::ModuleId id = biases.size(); id-- > 0;) {
        const LoadedModule* module = functions.module(id);
        for (uint64_t bias : biases[id])
            if (module != nullptr && address - bias >= module->low_address &&
                address - bias < module->high_address)
                return {module, address - bias};
    }
    return {nullptr, 0};
}

std::string TracedProcess::variable_at(uint64_t address) const {
    const auto [module, file_address] = locate(address);
    if (module == nullptr || !module->is_intact()) return {};
    const std::string_view stream = module->file ? stream_with_lock_at(*module->file, file_address) : "";
    return stream.empty() ? module->names.variable_at(file_address) : std::string(stream);
}

std::string TracedProcess::function_at(uint64_t address) const {
    const auto [module, file_address] = locate(address);
    if (module == nullptr || !module->is_intact()) return {};
    std::string name = module->names.function_at(file_address).text;
    // To a program that is not position-independent, a library's function lies in its own PLT.
    return name.empty() && module->file ? binary::demangle(module->file->import_name_at(file_address)) : name;
}

void TracedProcess::add_module(trace::ModuleId module, uint64_t bias) {
    if (module >= biases.size()) biases.resize(module + 1);
    std::vector<uint64_t>& known = biases[module];
    std::erase(known, bias);
    known.insert(known.begin(), bias);
    if (known.size() > kBiasesOfOneModule) known.pop_back();
}

void TracedProcess::note_exit(channel::Exit exit, int tid, trace::Nanos time) {
    trace::ProcessEnd& end = description.end;
    How how = how_of(exit.function);
    end.time = time;
    if (how == How::kImmediateExit) {
        last_instruction = time;
        // This is how `exit` and `quick_exit` finish, too.
        if (end.code == exit.code && end.tid == tid) return;
    }
    end.how = how;
    end.tid = tid;
    end.code = how == How::kAbort ? std::nullopt : std::optional(exit.code);
}

void TracedProcess::note_status(int wait_status, trace::Nanos time) {
    trace::ProcessEnd& end = description.end;
    has_status = true;
    if (WIFSIGNALED(wait_status)) {
        if (end.how != How::kAbort || WTERMSIG(wait_status) != SIGABRT) end = {.how = How::kSignal};
        end.signal = WTERMSIG(wait_status);
    } else if (end.code != WEXITSTATUS(wait_status)) {
        // It has exited by a raw system call, or in a program that ran untraced.
        end = {.how = key != 0 ? How::kImmediateExit : How::kExit, .code = WEXITSTATUS(wait_status)};
    }
    if (!end.time) end.time = time;
}

std::string TracedProcess::pack() const {
    Packer packer;
    packer.add(pid_namespace, key, has_status, last_instruction, biases, exec.has_value());
    if (exec) packer.add(masked_urls(exec->path), exec->target, exec->time, exec->tid);
    return packer.take();
}

void TracedProcess::unpack(const std::string& entry) {
    Unpacker unpacker(entry);
    bool has_exec = false;
    unpacker.get(pid_namespace, key, has_status, last_instruction, biases, has_exec);
    if (!has_exec) return;
    exec = PendingExec{};
    unpacker.get(exec->path, exec->target, exec->time, exec->tid);
}

}  // namespace luge::recorder

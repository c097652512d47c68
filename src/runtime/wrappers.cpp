#include "runtime/wrappers.h"

#include <dlfcn.h>
#include <unistd.h>

#include "adapters/adapter.h"
#include "adapters/helper.h"
#include "channel/helper_hook.h"
#include "runtime/bytes.h"
#include "runtime/calls/captured_calls.h"
#include "runtime/connection.h"
#include "runtime/environment.h"
#include "runtime/loader.h"
#include "runtime/modules.h"

__thread luge_wrapped_t luge_adapter_wrapped;

namespace luge::runtime {
namespace {

constexpr uintptr_t kUnusable = 1;

std::atomic<uintptr_t> biases[channel::kMaxAdapters];  // 0 until the adapter is loaded; or kUnusable
__thread uint32_t loading;
__thread uint32_t helper;  // its address in the file
bool was_used;

// The program has just called a library function, so it can as well call `dlopen`. Threads that get here
// together wait for each other in the loader.
[[gnu::noinline]] uintptr_t load(uint32_t adapter) {
    const VectorRegistersKept vectors;
    const ErrnoKept error;
    loading = adapter;
    was_used = true;
    luge_adapter_wrapped.outermost = luge_adapter_wrapped.stack;
    luge_adapter_wrapped.open = 0;
    auto* open = reinterpret_cast<decltype(&dlopen)>(definition_in_c_library("dlopen"));
    const auto* loaded = static_cast<link_map*>(open(launcher.control->adapters[adapter].path, RTLD_NOW));
    luge_adapter_wrapped.outermost = 0;
    if (loaded == nullptr)  // calling dlerror also hides the error from the program
        luge_adapter_refuse(reinterpret_cast<decltype(&dlerror)>(definition_in_c_library("dlerror"))());
    else if (uintptr_t none = 0; biases[adapter].compare_exchange_strong(none, loaded->l_addr))
        return loaded->l_addr;
    return biases[adapter].load();
}

const char* adapter_named_by(const char* name) {
    for (const channel::Adapter& adapter : launcher.control->adapters) {
        if (adapter.variable[0] != name[0] || adapter.path[0] == 0 || name[0] == 0) continue;
        if (const char* rest = after_prefix(name, adapter.variable); rest != nullptr && *rest == 0)
            return adapter.path;
    }
    return nullptr;
}

const Module* module_of_wrapped_call() {
    const auto original = reinterpret_cast<uintptr_t>(luge_adapter_wrapped.original);
    for (const Module& module : modules())
        if (original - reinterpret_cast<uintptr_t>(module.stubs.load()) < module.stubs_size) return &module;
    return nullptr;
}

}  // namespace

void on_wrapper_hook(uint32_t hook, SavedRegisters& registers) {
    if (channel::is_helper_hook(hook)) {
        helper = hook & channel::kMaxHelperAddress;
        return;
    }
    luge_wrapped_t& wrapped = luge_adapter_wrapped;
    if (registers.stub_address == reinterpret_cast<uintptr_t>(wrapped.passed) &&
        wrapped.may_pass(reinterpret_cast<void*>(registers.argument(0))) != 0)
        return;
    const uintptr_t stack = registers.stack();
    if (wrapped.outermost != 0) {
        if (stack < wrapped.outermost) return;
        wrapped.outermost = 0;
        luge_adapter_use(wrapped.open, LUGE_STOP);
    }
    wrapped.original = reinterpret_cast<void (*)()>(registers.stub_address);
    wrapped.stack = stack;
    const uint32_t adapter = channel::wrapper_adapter(hook);
    uintptr_t bias = biases[adapter].load(std::memory_order_acquire);
    if (bias == 0) bias = load(adapter);
    if (bias != kUnusable) registers.stub_address = bias + channel::wrapper_address(hook);
}

// Answering for a variable keeps it out of the environment. The user's own value comes first.
void before_getenv(SavedRegisters& registers) {
    const auto* name = reinterpret_cast<const char*>(registers.argument(0));
    if (adapter_named_by(name) != nullptr && last_value(environ, name) == nullptr)
        registers.go_to(adapter_named_by);
}

bool take_use_of_wrappers() { return __atomic_exchange_n(&was_used, false, __ATOMIC_RELAXED); }

bool is_in_wrapped_call() { return luge_adapter_wrapped.outermost != 0; }

}  // namespace luge::runtime

using namespace luge::runtime;

void* luge_adapter_symbol(const char* name) {
    const Module* module = module_of_wrapped_call();
    if (module == nullptr) return nullptr;
    void* own = find_symbol(module->bias, module->dynamic, name);
    // A function of the program's that has the name is no copy, and may be a wrapper itself.
    const link_map& program = *loader.debug->base.r_map;
    void* copy = find_symbol(program.l_addr, program.l_ld, name, STT_OBJECT);
    return own != nullptr && copy != nullptr ? copy : own;
}

void* luge_adapter_helper() {
    const Module* module = module_of_wrapped_call();
    return module != nullptr && helper != 0 ? reinterpret_cast<void*>(module->bias + helper) : nullptr;
}

void luge_adapter_refuse(const char* why) {
    if (biases[loading].exchange(kUnusable) != kUnusable) luge_adapter_gap(why, 0);
}

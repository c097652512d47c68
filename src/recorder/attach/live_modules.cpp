#include "recorder/attach/live_modules.h"

#include <link.h>

#include <algorithm>

#include "recorder/modules/hook_choice.h"
#include "support/error.h"
#include "support/name_pattern.h"

namespace luge::recorder {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMostModules = 16384;
constexpr size_t kMostFrames = 65536;

fs::path readable_path(const LiveProcess& process, const Region& region) {
    return region.is_deleted() ? path_of_deleted(process.folder(), region) : process.file_of(region);
}

uint64_t find_debug_head(const LiveProcess& process, const std::vector<Region>& regions) {
    const uint64_t base = process.auxiliary_value(AT_BASE);
    const Region* region = region_at(regions, base);
    if (region == nullptr)
        throw Error(
            "it is statically linked, and Luge enters a program through the dynamic loader; link it without "
            "-static, or start it with `luge record --sample 1000`");
    if (region->path.find("/ld-linux-x86-64.so") == std::string::npos)
        throw Error("its loader is {}; Luge needs an x86-64 program that is built for glibc", region->path);
    try {
        return base + binary::ElfFile(readable_path(process, *region)).find_export("_r_debug").value_or(0);
    } catch (const Error& error) {
        throw Error("its loader has been replaced since it started ({}); restart it, or run luge as root",
                    error.what());
    }
}

}  // namespace

uint64_t LiveModule::address_of(std::string_view exported) const {
    const std::optional<uint64_t> address = file ? file->find_export(exported) : std::nullopt;
    return address ? bias + *address : 0;
}

LiveModules::LiveModules(const LiveProcess& process) {
    const std::vector<Region> regions = process.regions();
    process.expect_same_program();
    size_t steps = 0;
    for (uint64_t next = find_debug_head(process, regions); next != 0 && steps++ < kMostModules;) {
        const auto space = process.read<r_debug_extended>(next);
        are_whole_ &= space.base.r_state == r_debug::RT_CONSISTENT && space.base.r_map != nullptr;
        for (auto entry = reinterpret_cast<uint64_t>(space.base.r_map); entry != 0 && steps++ < kMostModules;
             entry = reinterpret_cast<uint64_t>(process.read<link_map>(entry).l_next))
            add(process, regions, entry);
        next = space.base.r_version >= 2 ? reinterpret_cast<uint64_t>(space.r_next) : 0;
    }
}

void LiveModules::add(const LiveProcess& process, const std::vector<Region>& regions, uint64_t entry) {
    const auto loaded = process.read<link_map>(entry);
    const auto dynamic = reinterpret_cast<uint64_t>(loaded.l_ld);
    // The loader is in every namespace.
    if (dynamic == 0 || std::ranges::count(modules_, dynamic, &LiveModule::dynamic) > 0) return;
    LiveModule& module = modules_.emplace_back();
    module.bias = loaded.l_addr;
    module.dynamic = dynamic;
    const Region* region = region_at(regions, dynamic);
    if (region == nullptr || !region->path.starts_with('/')) return;
    module.name = process.read_text(reinterpret_cast<uint64_t>(loaded.l_name));
    if (!module.name.is_absolute())
        module.name = region->path.substr(0, region->path.rfind(Region::kDeleted));
    module.path = readable_path(process, *region);
    try {
        module.file.emplace(module.path);
    } catch (const Error&) {  // the recording reports it
    }
}

const LiveModule* LiveModules::find(const char* glob) const {
    const auto found = std::ranges::find_if(modules_, [&](const LiveModule& module) {
        return module.file && glob_matches(glob, module.file->soname());
    });
    return found != modules_.end() ? &*found : nullptr;
}

const LiveModule* LiveModules::module_at(uint64_t address) const {
    const auto found = std::ranges::find_if(modules_, [&](const LiveModule& module) {
        return module.file && !module.file->bytes_at(address - module.bias).empty();
    });
    return found != modules_.end() ? &*found : nullptr;
}

std::vector<LiveFrame> LiveModules::unwind(binary::FrameRegisters registers,
                                           const binary::StackCopy& stack) const {
    std::vector<LiveFrame> frames;
    const auto visit = [&](const binary::FrameRegisters& frame,
                           size_t depth) -> std::optional<binary::FrameCode> {
        if (depth > 0)
            frames.back().stack_at_entry =
                frame.values[binary::FrameRegisters::kStackPointer] - sizeof(uint64_t);
        const LiveModule* module = module_at(frame.address_within());
        const uint64_t address = frame.address_within() - (module != nullptr ? module->bias : 0);
        frames.push_back({module, address, 0, frame.was_interrupted});
        if (module == nullptr || !module->file->is_intact()) return std::nullopt;
        if (!module->rules) module->rules.emplace(*module->file);
        return binary::FrameCode{&*module->rules, address};
    };
    binary::unwind(registers, stack, kMostFrames, visit);
    return frames;
}

bool LiveModules::are_complete(std::span<const LiveFrame> frames) const {
    constexpr uint64_t kLongestStart = 64;
    const LiveFrame& last = frames.back();
    if (frames.size() == 1 || last.module == nullptr || last.stack_at_entry != 0) return false;
    // A signal's frame ends the chain there too, if the thread was on another stack before.
    if (last.module == find(kLibc))
        return frames[frames.size() - 2].module == last.module && !last.was_interrupted;
    return last.address - last.module->file->entry_point() < kLongestStart;
}

}  // namespace luge::recorder

// The modules that a running process has loaded, and the frames that its threads have open in them.
#pragma once

#include <list>

#include "binary/frame_rules.h"
#include "recorder/base/live_process.h"

namespace luge::recorder {

struct LiveModule {
    std::filesystem::path name;  // by which it was loaded
    std::filesystem::path path;  // by which Luge can read it
    uint64_t bias = 0;
    uint64_t dynamic = 0;
    std::optional<binary::ElfFile> file;  // nothing if it is gone
    mutable std::optional<binary::FrameRules> rules;

    // The address of an exported symbol in the process, or 0.
    uint64_t address_of(std::string_view exported) const;
};

struct LiveFrame {
    const LiveModule* module;  // or null
    uint64_t address;          // in its file; within the call, if it is in one
    uint64_t stack_at_entry;   // 0 for the outermost
    bool was_interrupted;
};

class LiveModules {
public:
    // Throws an Error if the process has no loader of glibc's.
    explicit LiveModules(const LiveProcess& process);

    const std::list<LiveModule>& all() const { return modules_; }
    // Whether the loader's lists were consistent, with no library being loaded or unloaded.
    bool are_whole() const { return are_whole_; }
    // The first with that SONAME, or null.
    const LiveModule* find(const char* glob) const;
    // Innermost first.
    std::vector<LiveFrame> unwind(binary::FrameRegisters registers, const binary::StackCopy& stack) const;
    // Whether the frames reach to the start of their thread.
    bool are_complete(std::span<const LiveFrame> frames) const;

private:
    void add(const LiveProcess& process, const std::vector<Region>& regions, uint64_t entry);
    const LiveModule* module_at(uint64_t address) const;

    std::list<LiveModule> modules_;
    bool are_whole_ = true;
};

}  // namespace luge::recorder

// Changes a module's code and stubs. The caller holds the code lock.
#pragma once

#include "runtime/patched_module.h"

namespace luge::runtime {

// While it lives, the stubs and the code can be written, and stay executable.
class CodeEdit {
public:
    // Once the program has run, it may have changed the protection of some pages itself, and they must end up
    // as it left them. So kAsNeeded makes a page writable only when a change needs it, which
    // for a few changes is also much quicker.
    enum class Pages { kAll, kAsNeeded };

    CodeEdit(const Module& module, Pages pages);
    CodeEdit(const CodeEdit&) = delete;
    CodeEdit& operator=(const CodeEdit&) = delete;
    ~CodeEdit();

    explicit operator bool() const { return writable_; }
    // Whether the bytes are those that the change expects to replace.
    bool fits(const channel::CodeChange& change) const;
    // A change within one cache line is one store, so a thread that runs the code sees all or none of it.
    // Returns false if its page cannot be written.
    bool apply(const channel::CodeChange& change);
    // fits() and apply() for a module's thousands of changes. Those in the stubs always fit.
    bool all_fit(channel::Image::View<channel::CodeChange> changes) const;
    void apply_all(channel::Image::View<channel::CodeChange> changes);
    // Fills in a DemotionField. The store is not atomic, so no thread may be able to reach that code yet.
    bool set_stub_field(uint32_t offset, uint32_t value);
    // For a change of Image::install to the module's code: whether its bytes are none that Luge has put
    // there.
    bool is_overwritten(const channel::CodeChange& change) const;
    // Applies those of the changes that fit, since a debugger or the program may have changed the bytes.
    void apply_run(channel::Image::View<channel::CodeChange> changes, channel::ChangeRun run);
    // Puts back the original bytes of a change of Image::install to the module's code. Needs Pages::kAll.
    void undo(const channel::CodeChange& change) const;

private:
    bool protect(int extra) const;
    bool open_stubs(size_t offset, size_t size);
    void close_stubs();
    bool open_page(const uint8_t* at);
    void close_page();
    uint8_t* address_of(const channel::CodeChange& change) const;
    uint64_t relocated(const uint8_t (&bytes)[8], uint8_t field) const;

    const Module& module_;
    const Pages pages_;
    const bool writable_;
    uintptr_t opened_page_ = 0;  // of the module
    // The part of the stubs that is open, as offsets.
    size_t opened_from_ = 0;
    size_t opened_to_ = 0;
};

}  // namespace luge::runtime

// Changes a module's code and stubs. The caller holds the code lock.
#pragma once

#include "runtime/patched_module.h"

namespace luge::runtime {

// Makes the code and the stubs writable, and still executable, for as long as it lives.
class CodeEdit {
public:
    explicit CodeEdit(const Module& module);
    CodeEdit(const CodeEdit&) = delete;
    CodeEdit& operator=(const CodeEdit&) = delete;
    ~CodeEdit();

    explicit operator bool() const { return writable_; }
    // Whether the bytes are those that the change expects to replace.
    bool fits(const channel::CodeChange& change) const;
    // A change within one cache line is one store, so a thread that runs the code sees all or none of it.
    void apply(const channel::CodeChange& change) const;

private:
    bool protect(int extra) const;
    uint8_t* place(const channel::CodeChange& change) const;
    uint64_t relocated(const uint8_t (&bytes)[8], uint8_t field) const;

    const Module& module_;
    bool writable_;
};

}  // namespace luge::runtime

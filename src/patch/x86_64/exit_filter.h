// The code before an exit's probe by which a demoted function's calls leave unrecorded, unless they are
// chosen.
#pragma once

#include <functional>

#include "patch/x86_64/assembler.h"
#include "patch/x86_64/liveness.h"

namespace luge::patch {

struct ExitState {
    uint32_t address;
    ExitFlags flags;
};

// `leave` writes the exit itself. The probe must follow. Returns the change that turns the filter on.
channel::CodeChange write_exit_filter(Assembler& assembler, ExitState exit,
                                      const std::function<void()>& leave);

}  // namespace luge::patch

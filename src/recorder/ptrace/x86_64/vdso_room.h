// Puts a piece of Luge's own code into the unused end of another process's vDSO, together with its unwind
// table, so that `pthread_cancel` and `backtrace` get through it there too.
#pragma once

#include <cstdint>
#include <string_view>

#include "support/file.h"

namespace luge::recorder {

// `memory` is the process's file in /proc. The copy ends with a page. Returns its address, or 0 if there is
// no room. Other threads may run meanwhile.
uint64_t install_in_vdso(int tid, const File& memory, std::string_view code);

}  // namespace luge::recorder

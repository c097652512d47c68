// Lets unwinders pass through stubs, so that a signal which lands in one can take a backtrace, throw, or
// cancel the thread. libgcc finds unwind tables with _dl_find_object, which the runtime interposes.
#pragma once

namespace luge::runtime {

void start_unwind_info();

}  // namespace luge::runtime

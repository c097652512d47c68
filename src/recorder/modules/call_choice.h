// Which calls of a module are captured: by default, for --library-calls and for --args.
#pragma once

#include "recorder/modules/selection.h"

namespace luge::recorder {

// Must come before planning, since the plan of an untraced module has probes only for these calls.
void choose_library_calls(const Selection& selection, const binary::ElfFile& file, ModuleChoice& choice);

// After choose_functions(). Leaves a signature only for the functions that have probes.
void complete_signatures(const Selection& selection, const std::string& module_name,
                         const binary::ElfFile& file, const binary::FunctionNames& names,
                         const patch::ReadyPlan& plan, ModuleChoice& choice);

}  // namespace luge::recorder

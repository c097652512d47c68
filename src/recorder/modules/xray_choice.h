// Honours `xray_never_instrument`, of which nothing but the lack of sleds tells.
#pragma once

#include "recorder/modules/selection.h"

namespace luge::recorder {

// Takes out of choose_functions()'s choice the functions that seem to have been denied their sleds.
void follow_xrays_choice(const Selection& selection, const std::string& module_name,
                         const binary::ElfFile& file, const binary::FunctionNames& names,
                         const patch::ReadyPlan& plan, ModuleChoice& choice);

}  // namespace luge::recorder

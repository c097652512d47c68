// Decides when to name Luge's tool to Kokkos. Kokkos ends the program if two ways name different tools, and
// from version 3.7 on it warns of the only variable that earlier versions know.
#pragma once

namespace luge::runtime {

// The adapter's variable that `name` stands for when the program asks for it; or null if it must get no
// answer. Names that are not Kokkos's stand for themselves.
const char* variable_behind(const char* name);

}  // namespace luge::runtime

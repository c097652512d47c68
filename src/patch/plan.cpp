// The reasons to skip a function, in words.
#include "patch/plan.h"

namespace luge::patch {

std::string_view describe(SkipReason reason) {
    switch (reason) {
        case SkipReason::kNone:
            return "";
        case SkipReason::kNotWanted:
            return "patched only to follow the program";
        case SkipReason::kNotCalled:
            return "not entered by a call";
        case SkipReason::kUndecodable:
            return "holds bytes that are not ordinary instructions";
        case SkipReason::kOverlapping:
            return "its instructions overlap others";
        case SkipReason::kDamagedTables:
            return "its unwind or exception table is damaged";
        case SkipReason::kDataInCode:
            return "its code is read or pointed into as data";
        case SkipReason::kUnreachedCode:
            return "holds code that no known branch leads to";
        case SkipReason::kComputedJump:
            return "computes the target of a jump";
        case SkipReason::kInnerCall:
            return "calls into its own middle";
        case SkipReason::kFallsThrough:
            return "runs on into the code after it";
        case SkipReason::kNoRoomAtEntry:
            return "no room for a jump at its entry";
        case SkipReason::kNoRoomAtExit:
            return "no room for a jump at an exit";
    }
    return "unknown reason";
}

}  // namespace luge::patch

#include "runtime/api/marker_hooks.h"

#include "runtime/bytes.h"
#include "runtime/labels.h"
#include "runtime/system.h"

namespace luge::runtime {
namespace {

using channel::Hook;

constexpr const char* kRoctx = "roctx";
constexpr const char* kRegions = "rocprofsys";

// rocprofsys_annotation_t
struct Annotation {
    const char* name;
    uintptr_t type;
    const void* value;
};

// Returns a value that luge.h refuses if the annotation makes no sense.
luge_value_t value_of(const Annotation& annotation) {
    enum : uintptr_t { kText = 1, kSize, kI64, kU64, kF64, kPointer, kI32, kU32, kF32, kI16, kU16 };
    const void* held = annotation.value;
    switch (held != nullptr || annotation.type == kPointer ? annotation.type : 0) {
        case kText:
            return text_value(text_of(static_cast<const char*>(held)));
        case kSize:
        case kU64:
            return luge_uint(load<uint64_t>(held));
        case kI64:
            return luge_int(load<int64_t>(held));
        case kF64:
            return luge_double(load<double>(held));
        case kPointer:
            return luge_pointer(held);
        case kI32:
            return luge_int(load<int32_t>(held));
        case kU32:
            return luge_uint(load<uint32_t>(held));
        case kF32:
            return luge_double(load<float>(held));
        case kI16:
            return luge_int(load<int16_t>(held));
        case kU16:
            return luge_uint(load<uint16_t>(held));
        default:
            return luge_bytes(nullptr, 1);
    }
}

template <typename Use>
void for_each_annotation(SavedRegisters& registers, Use use) {
    const auto* annotations = reinterpret_cast<const Annotation*>(registers.argument(1));
    for (size_t index = 0; annotations != nullptr && index < registers.argument(2); index++) {
        const luge_value_t value = value_of(annotations[index]);
        if (annotations[index].name != nullptr && (value.type != LUGE_BYTES))
            use(annotations[index].name, value);
    }
}

void annotate(SavedRegisters& registers) {
    for_each_annotation(registers,
                        [](const char* key, const luge_value_t& value) { luge_annotate(key, &value); });
}

[[gnu::noinline]] void mark_progress(const char* name, SavedRegisters& registers) {
    const char* keys[LUGE_MAX_FIELDS];
    luge_value_t values[LUGE_MAX_FIELDS];
    size_t count = 0;
    for_each_annotation(registers, [&](const char* key, const luge_value_t& value) {
        if (count == LUGE_MAX_FIELDS) return;
        keys[count] = key;
        values[count++] = value;
    });
    luge_group_mark(luge_group_phase(kRegions, name), keys, values, count);
}

// start_range() and stop_range() replace ROCTx's functions, since a hook could not see the id that the
// library returns if it left by a tail call.
uint64_t start_range(const char* message) {
    const int64_t range = luge_range_start(luge_group_phase(kRoctx, message != nullptr ? message : ""));
    return range > 0 ? range : 0;
}

void stop_range(uint64_t range) { luge_range_stop(static_cast<int64_t>(range)); }

void switch_roctx(int (*change)(luge_scope_t), uint64_t tid) {
    if (tid == 0) change(LUGE_PROCESS);
    if (tid == static_cast<uint64_t>(sys(SYS_gettid))) change(LUGE_THIS_THREAD);
}

}  // namespace

void on_marker_hook(Hook hook, SavedRegisters& registers) {
    const auto* name = reinterpret_cast<const char*>(registers.argument(0));
    switch (hook) {
        case Hook::kRoctxMark:
            luge_group_mark(luge_group_phase(kRoctx, name), nullptr, nullptr, 0);
            break;
        case Hook::kRoctxPush:
            luge_group_push(luge_group_phase(kRoctx, name != nullptr ? name : ""));
            break;
        case Hook::kRoctxPop:
            luge_group_pop(kRoctx);
            break;
        case Hook::kRoctxStart:
            return registers.go_to(start_range);
        case Hook::kRoctxStop:
            return registers.go_to(stop_range);
        case Hook::kRoctxPause:
            return switch_roctx(luge_pause, registers.argument(0));
        case Hook::kRoctxResume:
            return switch_roctx(luge_resume, registers.argument(0));
        case Hook::kRoctxNameThread:
            luge_name_thread(name);
            break;
        case Hook::kRegionPush:
        case Hook::kAnnotatedPush:
            if (luge_phase_start(luge_group_phase(kRegions, name)) == LUGE_OK && hook == Hook::kAnnotatedPush)
                annotate(registers);
            break;
        case Hook::kAnnotatedPop:
            annotate(registers);
            [[fallthrough]];
        case Hook::kRegionPop:
            luge_phase_stop(luge_group_phase(kRegions, name));
            break;
        case Hook::kRegionProgress:
            luge_group_mark(luge_group_phase(kRegions, name), nullptr, nullptr, 0);
            break;
        case Hook::kAnnotatedProgress:
            return mark_progress(name, registers);
        case Hook::kStartTrace:
            luge_resume(LUGE_NEW_THREADS);
            [[fallthrough]];
        case Hook::kStartThreadTrace:
            luge_resume(LUGE_THIS_THREAD);
            break;
        case Hook::kStopTrace:
            luge_pause(LUGE_NEW_THREADS);
            [[fallthrough]];
        case Hook::kStopThreadTrace:
            luge_pause(LUGE_THIS_THREAD);
            break;
        default:
            break;
    }
}

}  // namespace luge::runtime

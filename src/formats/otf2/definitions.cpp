#include "formats/otf2/definitions.h"

#include <fmt/core.h>

#include <cmath>

#include "formats/handle.h"

namespace luge::formats {
namespace {

// Converts to any callback of the library, and hands its fields to a lambda that captures nothing.
template <typename Take>
struct Callback {
    explicit Callback(Take) {}

    template <typename... Fields>
    using Pointer = OTF2_CallbackCode (*)(void*, Fields...);

    template <typename... Fields>
    operator Pointer<Fields...>() const {  // NOLINT(google-explicit-constructor)
        return [](void* all, Fields... fields) {
            Take()(*static_cast<Otf2Definitions*>(all), fields...);
            return OTF2_CALLBACK_SUCCESS;
        };
    }
};

void set_callbacks(OTF2_GlobalDefReaderCallbacks* set) {
    using All = Otf2Definitions;
    OTF2_GlobalDefReaderCallbacks_SetClockPropertiesCallback(
        set, Callback([](All& all, uint64_t rate, uint64_t first, auto...) {
            all.ticks_per_second = rate;
            all.first_tick = first;
        }));
    OTF2_GlobalDefReaderCallbacks_SetStringCallback(
        set, Callback([](All& all, auto id, const char* text) { all.strings[id] = text; }));
    OTF2_GlobalDefReaderCallbacks_SetLocationGroupCallback(
        set, Callback([](All& all, auto id, auto name, auto...) { all.groups[id] = name; }));
    OTF2_GlobalDefReaderCallbacks_SetAttributeCallback(
        set, Callback([](All& all, auto id, auto name, auto...) { all.attributes[id] = name; }));
    OTF2_GlobalDefReaderCallbacks_SetParameterCallback(
        set, Callback([](All& all, auto id, auto name, auto...) { all.parameters[id] = name; }));
    OTF2_GlobalDefReaderCallbacks_SetLocationCallback(
        set, Callback([](All& all, auto id, auto name, OTF2_LocationType, uint64_t events, auto group) {
            all.locations[id] = {name, group, events};
        }));
    OTF2_GlobalDefReaderCallbacks_SetRegionCallback(
        set, Callback([](All& all, auto id, auto name, auto symbol, auto description, OTF2_RegionRole,
                         OTF2_Paradigm paradigm, OTF2_RegionFlag, auto file, uint32_t line,
                         auto...) { all.regions[id] = {name, symbol, description, file, line, paradigm}; }));
    OTF2_GlobalDefReaderCallbacks_SetCallingContextCallback(
        set, Callback([](All& all, auto id, auto region, auto...) { all.contexts[id] = region; }));
    OTF2_GlobalDefReaderCallbacks_SetMetricMemberCallback(
        set, Callback([](All& all, auto id, auto name, OTF2_StringRef, OTF2_MetricType, OTF2_MetricMode,
                         OTF2_Type, OTF2_Base base, int64_t exponent, auto...) {
            all.members[id] = {name, std::pow(base == OTF2_BASE_BINARY ? 2 : 10, exponent)};
        }));
    OTF2_GlobalDefReaderCallbacks_SetMetricClassCallback(
        set, Callback([](All& all, auto id, uint8_t count, const OTF2_MetricMemberRef* members, auto...) {
            all.metrics[id].assign(members, members + count);
        }));
    OTF2_GlobalDefReaderCallbacks_SetMetricInstanceCallback(
        set, Callback([](All& all, auto id, auto its_class, auto...) {
            all.metrics[id] = all.metrics[its_class];
        }));
}

}  // namespace

bool Otf2Definitions::read(OTF2_Reader* reader, uint64_t most) {
    OTF2_GlobalDefReader* source = OTF2_Reader_GetGlobalDefReader(reader);
    if (source == nullptr) return false;
    const Handle<OTF2_GlobalDefReaderCallbacks, OTF2_GlobalDefReaderCallbacks_Delete> callbacks(
        OTF2_GlobalDefReaderCallbacks_New());
    set_callbacks(callbacks.get());
    OTF2_Reader_RegisterGlobalDefCallbacks(reader, source, callbacks.get(), this);
    uint64_t count = 0;
    const OTF2_ErrorCode result = OTF2_Reader_ReadGlobalDefinitions(reader, source, most, &count);
    OTF2_Reader_CloseGlobalDefReader(reader, source);
    return result == OTF2_SUCCESS;
}

std::string Otf2Definitions::text(OTF2_StringRef id) const {
    return strings.contains(id) ? strings.at(id) : "";
}

std::string Otf2Definitions::name(OTF2_StringRef id, uint64_t thing) const {
    return strings.contains(id) ? strings.at(id) : fmt::format("#{}", thing);
}

}  // namespace luge::formats

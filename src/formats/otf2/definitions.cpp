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
    OTF2_GlobalDefReaderCallbacks_SetGroupCallback(
        set, Callback([](All& all, auto id, OTF2_StringRef, OTF2_GroupType type, OTF2_Paradigm paradigm,
                         OTF2_GroupFlag flags, uint32_t count, const uint64_t* members) {
            if (type == OTF2_GROUP_TYPE_COMM_LOCATIONS && paradigm == OTF2_PARADIGM_MPI)
                all.rank_locations.assign(members, members + count);
            if (type == OTF2_GROUP_TYPE_COMM_GROUP || type == OTF2_GROUP_TYPE_COMM_SELF)
                all.rank_groups[id] = {{members, members + count},
                                       type == OTF2_GROUP_TYPE_COMM_SELF,
                                       (flags & OTF2_GROUP_FLAG_GLOBAL_MEMBERS) != 0};
        }));
    OTF2_GlobalDefReaderCallbacks_SetCommCallback(
        set, Callback([](All& all, auto id, auto name, auto group, auto...) {
            all.communicators[id] = {name, {group, group}};
        }));
    OTF2_GlobalDefReaderCallbacks_SetInterCommCallback(
        set, Callback([](All& all, auto id, auto name, auto one, auto other, auto...) {
            all.communicators[id] = {name, {one, other}};
        }));
    OTF2_GlobalDefReaderCallbacks_SetRmaWinCallback(
        set, Callback([](All& all, auto id, OTF2_StringRef, auto communicator, auto...) {
            all.windows[id] = communicator;
        }));
}

trace::Value value_of(const Otf2Definitions& all, OTF2_Type type, OTF2_AttributeValue value) {
    // clang-format off
    switch (type) {
        case OTF2_TYPE_INT8: return int64_t{value.int8};
        case OTF2_TYPE_INT16: return int64_t{value.int16};
        case OTF2_TYPE_INT32: return int64_t{value.int32};
        case OTF2_TYPE_INT64: return value.int64;
        case OTF2_TYPE_UINT8: return uint64_t{value.uint8};
        case OTF2_TYPE_UINT16: return uint64_t{value.uint16};
        case OTF2_TYPE_UINT64: case OTF2_TYPE_LOCATION: return value.uint64;
        case OTF2_TYPE_FLOAT: return double{value.float32};
        case OTF2_TYPE_DOUBLE: return value.float64;
        case OTF2_TYPE_STRING: return all.text(value.stringRef);
        default: return uint64_t{value.uint32};  // as every other reference is
    }
    // clang-format on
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

// Not every writer gives MPI's functions their paradigm.
bool Otf2Definitions::is_mpi(OTF2_RegionRef region) const {
    const auto found = regions.find(region);
    if (found == regions.end()) return false;
    const auto name = strings.find(found->second.name);
    return found->second.paradigm == OTF2_PARADIGM_MPI ||
           (!rank_locations.empty() && name != strings.end() && name->second.starts_with("MPI_"));
}

std::vector<trace::Argument> Otf2Definitions::arguments_of(const OTF2_AttributeList* list) const {
    std::vector<trace::Argument> arguments;
    for (uint32_t index = 0; list && index < OTF2_AttributeList_GetNumberOfElements(list); index++) {
        OTF2_AttributeRef id = 0;
        OTF2_Type type = OTF2_TYPE_NONE;
        OTF2_AttributeValue value{};
        if (OTF2_AttributeList_GetAttributeByIndex(list, index, &id, &type, &value) != OTF2_SUCCESS) continue;
        const auto key = attributes.find(id);
        arguments.push_back({name(key != attributes.end() ? key->second.value_or(kNone) : kNone, id),
                             value_of(*this, type, value)});
    }
    return arguments;
}

}  // namespace luge::formats

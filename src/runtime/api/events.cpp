// The events of luge.h that take no time.
#include "runtime/api/handles.h"
#include "runtime/api/open_phases.h"
#include "runtime/bytes.h"
#include "runtime/label_events.h"
#include "runtime/listeners.h"

namespace luge::runtime {
namespace {

using channel::LabelSort;

bool is_value_type(int type) { return type >= LUGE_INT && type <= LUGE_POINTER; }

bool is_valid(const luge_value_t& value) {
    const bool has_bytes = value.type == LUGE_TEXT || value.type == LUGE_BYTES;
    return is_value_type(value.type) && (!has_bytes || value.as.pointer != nullptr || value.size == 0);
}

void write_instant(ConnectionSet connections, Label& label, const Values& values) {
    for_each_connection(connections, [&](unsigned connection_index) {
        if (values.count == 0)
            write_use(connection_index, label, channel::LabelUse::kInstant);
        else
            write_use_slowly(connection_index, label, channel::LabelUse::kInstant, &values);
    });
}

// A name is looked up only if something records.
int write_named(luge_kinds_t kind, LabelSort sort, const char* name, const Values& values) {
    if (name == nullptr) return LUGE_ERROR_ARGUMENT;
    ConnectionSet connections = listeners_of(kind);
    // A phase that began during a pause is left out, and its annotations must not go to another.
    if (const size_t open = open_phases::count(); sort == LabelSort::kAnnotation && open > 0)
        connections &= open_phases::at(open - 1).connections();
    if (connections == 0) return LUGE_OK;
    Label* label = find_label({sort, text_of(name)});
    if (label == nullptr) return LUGE_ERROR_LIMIT;
    write_instant(connections, *label, values);
    return LUGE_OK;
}

int write_one_value(luge_kinds_t kind, LabelSort sort, const char* name, const char* key,
                    const luge_value_t& value) {
    return is_valid(value) ? write_named(kind, sort, name, {&value, 1, &key}) : LUGE_ERROR_ARGUMENT;
}

bool are_valid(const luge_field_t* fields, size_t count) {
    if (count > LUGE_MAX_FIELDS || (fields == nullptr && count > 0)) return false;
    for (size_t index = 0; index < count; index++) {
        const char* name = fields[index].name;
        if (name == nullptr || text_length(name) > LUGE_MAX_KEY_BYTES || !is_value_type(fields[index].type))
            return false;
        for (size_t earlier = 0; earlier < index; earlier++)
            if (equal_bytes(fields[earlier].name, name, text_length(name) + 1)) return false;
    }
    return true;
}

}  // namespace
}  // namespace luge::runtime

using namespace luge::runtime;

int luge_mark(const char* name) { return write_named(LUGE_KIND_PHASE, LabelSort::kMark, name, {}); }

int luge_group_mark(const luge_phase_t* phase, const char* const* keys, const luge_value_t* values,
                    size_t count) {
    if (phase == nullptr || (count > 0 && (keys == nullptr || values == nullptr))) return LUGE_ERROR_ARGUMENT;
    if (count > LUGE_MAX_FIELDS) return LUGE_ERROR_LIMIT;
    for (size_t index = 0; index < count; index++)
        if (keys[index] == nullptr || !is_valid(values[index])) return LUGE_ERROR_ARGUMENT;
    const ConnectionSet connections = listeners_of(LUGE_KIND_PHASE);
    if (connections == 0) return LUGE_OK;
    Label* label = find_label({LabelSort::kMark, label_of(phase).text(), label_of(phase).group()});
    if (label == nullptr) return LUGE_ERROR_LIMIT;
    write_instant(connections, *label, {values, count, keys});
    return LUGE_OK;
}

int luge_counter(const char* name, double value) {
    return write_one_value(LUGE_KIND_COUNTER, LabelSort::kCounter, name, "value", luge_double(value));
}

int luge_annotate(const char* key, const luge_value_t* value) {
    return value != nullptr ? write_one_value(LUGE_KIND_PHASE, LabelSort::kAnnotation, key, "value", *value)
                            : LUGE_ERROR_ARGUMENT;
}

int luge_custom_event(const char* name, const void* bytes, size_t size) {
    return write_one_value(LUGE_KIND_CUSTOM, LabelSort::kCustomEvent, name, "data", luge_bytes(bytes, size));
}

int luge_flow(const char* name, uint64_t id, luge_flow_step_t step) {
    static constexpr const char* kKeys[] = {"id", "step"};
    static constexpr Text kSteps[] = {{"start", 5}, {"step", 4}, {"end", 3}};
    const unsigned index = static_cast<unsigned>(step) - LUGE_FLOW_START;
    if (index >= sizeof kSteps / sizeof kSteps[0]) return LUGE_ERROR_ARGUMENT;
    const luge_value_t values[] = {luge_uint(id), text_value(kSteps[index])};
    return write_named(LUGE_KIND_PHASE, LabelSort::kFlow, name, {values, 2, kKeys});
}

const luge_event_type_t* luge_event_type(const char* name, const luge_field_t* fields, size_t count) {
    if (name == nullptr || !are_valid(fields, count)) return nullptr;
    return handle_of<luge_event_type_t>(find_label(
        {.sort = LabelSort::kTypedEvent, .text = text_of(name), .fields = fields, .field_count = count}));
}

int luge_typed_event(const luge_event_type_t* type, const luge_value_t* values, size_t count) {
    if (type == nullptr || count != label_of(type).field_count || (values == nullptr && count > 0))
        return LUGE_ERROR_ARGUMENT;
    Field field = label_of(type).first_field();
    for (size_t index = 0; index < count; index++, field = field.next())
        if (values[index].type != field.type() || !is_valid(values[index])) return LUGE_ERROR_ARGUMENT;
    write_instant(listeners_of(LUGE_KIND_TYPED), label_of(type), {values, count, nullptr});
    return LUGE_OK;
}

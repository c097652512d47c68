#include "recorder/calls/signature.h"

#include <algorithm>
#include <utility>

namespace luge::recorder {
namespace {

using Bank = binary::Register::Bank;
using channel::Operand;

static_assert(Operand::kMostLoads == binary::kMostLoads);

Parameter::Type type_for(binary::Scalar::Type type) {
    switch (type) {
        case binary::Scalar::Type::kSigned:
            return Parameter::Type::kSigned;
        case binary::Scalar::Type::kUnsigned:
            return Parameter::Type::kUnsigned;
        case binary::Scalar::Type::kBoolean:
            return Parameter::Type::kBoolean;
        case binary::Scalar::Type::kReal:
            return Parameter::Type::kReal;
        case binary::Scalar::Type::kAddress:
            return Parameter::Type::kAddress;
        case binary::Scalar::Type::kFunction:
            return Parameter::Type::kFunction;
        case binary::Scalar::Type::kText:
            return Parameter::Type::kText;
    }
    return Parameter::Type::kUnknown;
}

Operand operand_for(const binary::Place& place, size_t size) {
    const auto [bank, index] = place.source.base;
    Operand operand{
        .base = static_cast<uint8_t>(bank == Bank::kInteger        ? index
                                     : bank == Bank::kReal         ? channel::kIntegerRegisters + index
                                     : bank == Bank::kStackPointer ? unsigned{Operand::kStackPointer}
                                     : bank == Bank::kResult       ? unsigned{Operand::kResult}
                                                                   : unsigned{Operand::kWideResult} + index),
        .load_count = place.source.load_count,
        .shift = place.byte,
        .size = static_cast<uint8_t>(std::min(size, binary::kWordBytes)),
        .offset = place.source.offset};
    std::ranges::copy(place.source.loads, operand.loads);
    if (place.is_in_memory) operand.loads[operand.load_count++] = std::exchange(operand.offset, 0);
    return operand;
}

channel::Fetch::Form form_for(const binary::StoredScalar& value) {
    using channel::Fetch;
    if (value.scalar.type != binary::Scalar::Type::kText) return Fetch::kNumber;
    if (value.form == binary::TextForm::kBytes) return Fetch::kText;
    return value.form == binary::TextForm::kPointerLast ? Fetch::kStringWithPointerLast
                                                        : Fetch::kStringWithPointerFirst;
}

// The register that has the whole value, if one does.
std::optional<binary::Register> register_of(const binary::StoredScalar& value) {
    if (!value.place || value.rest || value.scalar.type == binary::Scalar::Type::kText ||
        value.place->is_in_memory || value.place->source != binary::Pointer{value.place->source.base})
        return std::nullopt;
    return value.place->source.base;
}

// `word` is the captured word that has the value, if one does.
Parameter parameter_for(const binary::StoredScalar& value, std::optional<uint8_t> word,
                        std::vector<channel::Fetch>& fetches) {
    const binary::Scalar& scalar = value.scalar;
    if (!value.place) return {scalar.name, Parameter::Type::kUnknown, Parameter::kDerived};
    Parameter parameter{.key = scalar.name,
                        .type = type_for(scalar.type),
                        .word = word.value_or(Parameter::kDerived),
                        .size = scalar.size,
                        .offset = word ? value.place->byte : uint8_t{0},
                        .enumerators = scalar.enumerators,
                        .bit_offset = scalar.bit_offset,
                        .bit_size = scalar.bit_size};
    if (word) return parameter;
    const Operand length = value.length ? operand_for(*value.length, value.length_size) : Operand();
    parameter.fetch =
        add_fetch({operand_for(*value.place, scalar.size), length, value.capacity, form_for(value)}, fetches);
    if (value.rest)
        parameter.fetch_of_rest =
            add_fetch({operand_for(*value.rest, scalar.size - sizeof(uint64_t))}, fetches);
    if (parameter.fetch == 0) parameter.type = Parameter::Type::kUnknown;
    return parameter;
}

void pack_parameter(Packer& packer, const Parameter& parameter) {
    packer.add(parameter.key, parameter.type, parameter.word, parameter.size, parameter.offset,
               parameter.bit_offset, parameter.bit_size, parameter.fetch, parameter.fetch_of_rest,
               parameter.is_real_result, parameter.enumerators.size());
    for (const auto& [value, name] : parameter.enumerators) packer.add(value, name);
}

Parameter unpack_parameter(Unpacker& unpacker) {
    Parameter parameter;
    size_t enumerators = 0;
    unpacker.get(parameter.key, parameter.type, parameter.word, parameter.size, parameter.offset,
                 parameter.bit_offset, parameter.bit_size, parameter.fetch, parameter.fetch_of_rest,
                 parameter.is_real_result, enumerators);
    for (; enumerators > 0; enumerators--) {
        auto& [value, name] = parameter.enumerators.emplace_back();
        unpacker.get(value, name);
    }
    return parameter;
}

}  // namespace

uint32_t add_fetch(channel::Fetch fetch, std::vector<channel::Fetch>& fetches) {
    fetch.tag = 0;
    fetch.tag = static_cast<uint32_t>(std::hash<std::string>()(Packer().add(fetch).take())) | 1;
    if (std::ranges::count(fetches, fetch) > 0) return fetch.tag;
    return fetches.size() < channel::kMaxFetchesPerMessage ? fetches.emplace_back(fetch).tag : 0;
}

void Signature::take(const binary::Prototype& prototype) {
    for (const binary::StoredScalar& value : prototype.parameters) {
        const binary::Register held = register_of(value).value_or(binary::Register{Bank::kStackPointer});
        if (held.bank == Bank::kInteger) shape.integers = std::max<uint8_t>(shape.integers, held.index + 1);
        if (held.bank == Bank::kReal) shape.reals = std::max<uint8_t>(shape.reals, held.index + 1);
    }
    for (const binary::StoredScalar& value : prototype.parameters) {
        const binary::Register held = register_of(value).value_or(binary::Register{Bank::kStackPointer});
        std::optional<uint8_t> word;
        if (held.bank == Bank::kInteger) word = held.index;
        if (held.bank == Bank::kReal) word = shape.integers + held.index;
        parameters.push_back(parameter_for(value, word, fetches_at_entry));
    }
    for (const binary::StoredScalar& value : prototype.results) {
        const bool is_real = register_of(value) == binary::Register{Bank::kReal};
        std::optional<uint8_t> word;
        if (is_real || register_of(value) == binary::Register{Bank::kResult}) word = 0;
        results.emplace_back(parameter_for(value, word, fetches_at_exit)).is_real_result = is_real;
    }
}

// A salvage only reads messages, so it needs no fetches.
void Signature::pack(Packer& packer) const {
    packer.add(name, activity, shape, only_from_outside, is_skipped, only_ends_calls);
    for (const std::vector<Parameter>* list : {&parameters, &results}) {
        packer.add(list->size());
        for (const Parameter& parameter : *list) pack_parameter(packer, parameter);
    }
}

void Signature::unpack(Unpacker& unpacker) {
    unpacker.get(name, activity, shape, only_from_outside, is_skipped, only_ends_calls);
    for (std::vector<Parameter>* list : {&parameters, &results}) {
        size_t count = 0;
        for (unpacker.get(count); count > 0; count--) list->push_back(unpack_parameter(unpacker));
    }
}

}  // namespace luge::recorder

#include "recorder/calls/signature.h"

#include <algorithm>

namespace luge::recorder {
namespace {

using Area = binary::Storage::Area;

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
        case binary::Scalar::Type::kText:
            return Parameter::Type::kText;
    }
    return Parameter::Type::kUnknown;
}

Parameter parameter_for(const binary::StoredScalar& value) {
    return {.key = value.scalar.name,
            .type = type_for(value.scalar.type),
            .size = value.scalar.size,
            .offset = value.storage.offset,
            .enumerators = value.scalar.enumerators};
}

void pack_parameter(Packer& packer, const Parameter& parameter) {
    packer.add(parameter.key, parameter.type, parameter.word, parameter.size, parameter.offset,
               parameter.enumerators.size());
    for (const auto& [value, name] : parameter.enumerators) packer.add(value, name);
}

Parameter unpack_parameter(Unpacker& unpacker) {
    Parameter parameter;
    size_t enumerators = 0;
    unpacker.get(parameter.key, parameter.type, parameter.word, parameter.size, parameter.offset,
                 enumerators);
    for (; enumerators > 0; enumerators--) {
        auto& [value, name] = parameter.enumerators.emplace_back();
        unpacker.get(value, name);
    }
    return parameter;
}

}  // namespace

void Signature::take(const binary::Prototype& prototype) {
    std::vector<binary::StoredScalar> values = prototype.parameters;
    std::erase_if(values, [](const binary::StoredScalar& value) {
        return value.storage.area == Area::kStack && value.storage.index >= channel::kMostStackWords;
    });
    for (const binary::StoredScalar& value : values) {
        uint8_t& count = value.storage.area == Area::kInteger ? shape.integers
                         : value.storage.area == Area::kReal  ? shape.reals
                                                              : shape.stack_words;
        count = std::max<uint8_t>(count, value.storage.index + 1);
    }
    for (const binary::StoredScalar& value : values) {
        Parameter& parameter = parameters.emplace_back(parameter_for(value));
        parameter.word = value.storage.index + (value.storage.area == Area::kInteger ? 0 : shape.integers) +
                         (value.storage.area == Area::kStack ? shape.reals : 0);
        if (parameter.type == Parameter::Type::kText) shape.text_words |= 1U << parameter.word;
    }
    if (prototype.result) result = parameter_for(*prototype.result);
    shape.result_is_text = result && result->type == Parameter::Type::kText;
}

void Signature::pack(Packer& packer) const {
    packer.add(name, activity, shape, only_from_outside, is_skipped, only_ends_calls, result.has_value(),
               parameters.size());
    for (const Parameter& parameter : parameters) pack_parameter(packer, parameter);
    if (result) pack_parameter(packer, *result);
}

void Signature::unpack(Unpacker& unpacker) {
    bool has_result = false;
    size_t count = 0;
    unpacker.get(name, activity, shape, only_from_outside, is_skipped, only_ends_calls, has_result, count);
    for (; count > 0; count--) parameters.push_back(unpack_parameter(unpacker));
    if (has_result) result = unpack_parameter(unpacker);
}

}  // namespace luge::recorder

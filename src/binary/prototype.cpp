// There are two witnesses to where an argument is: the calling convention, and DWARF's location followed back
// to the entry. Either can be wrong or silent, so each is believed only where its kind of error is ruled out.
#include "binary/prototype.h"

#include <dwarf.h>

#include <algorithm>
#include <cctype>
#include <utility>

#include "binary/compiler.h"
#include "binary/parameter_location.h"
#include "binary/path_following.h"
#include "support/error.h"

namespace luge::binary {
namespace {

using Way = Passing::Way;

constexpr uint64_t kComparedBytes = 64;
constexpr std::string_view kResult = "result";

std::vector<Dwarf_Die> parameters_in(Dwarf_Die function) {
    std::vector<Dwarf_Die> parameters;
    for (Dwarf_Die child : children_of(function)) {
        if (tag_of(child) == DW_TAG_formal_parameter) parameters.push_back(child);
        if (tag_of(child) == DW_TAG_GNU_formal_parameter_pack)
            std::ranges::copy(children_of(child), std::back_inserter(parameters));
    }
    return parameters;
}

// An instance of a function that is also inlined may list its parameters in any order, and leave some out.
std::vector<Dwarf_Die> parameters_of(Dwarf_Die function) {
    const std::vector<Dwarf_Die> own = parameters_in(function);
    std::vector<Dwarf_Die> parameters;
    for (Dwarf_Die declared : parameters_in(origin_of(function))) {
        const auto found =
            std::ranges::find(own, declared.addr, [](Dwarf_Die each) { return origin_of(each).addr; });
        // Each variant of a constructor has only some of its hidden parameters.
        if (found != own.end() || !has(declared, DW_AT_artificial) || name_of(declared) == "this")
            parameters.push_back(found != own.end() ? *found : declared);
    }
    return parameters.size() >= own.size() ? parameters : own;
}

// Fortran ignores case, and its DWARF has none but the lower.
void make_lower_case(ValuePath& path) {
    auto lower = [](std::string& word) {
        for (char& letter : word)
            letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    };
    lower(path.root);
    for (ValuePath::Step& step : path.steps) lower(step.field);
    for (ValuePath& length : path.length) make_lower_case(length);
}

bool contradict(const Object& one, const Object& other, uint64_t size) {
    for (uint64_t index = 0; index < std::min(size, kComparedBytes); index++)
        if (one.byte(index) && other.byte(index) && one.byte(index) != other.byte(index)) return true;
    return false;
}

bool overlap(const Object& one, uint64_t size, const Object& other, uint64_t other_size) {
    for (uint64_t index = 0; index < std::min(size, kComparedBytes); index++)
        for (uint64_t at = 0; one.byte(index) && at < std::min(other_size, kComparedBytes); at++)
            if (one.byte(index) == other.byte(at) && !one.byte(index).value().is_in_memory) return true;
    return false;
}

// Rust's own convention is not settled. It agrees with C's for a scalar, for two scalars in a word each, and
// for a result in memory.
bool is_returned_as_in_c(Dwarf_Die type, const Passing& passing, int depth = 0) {
    if (!is_record(type)) return tag_of(type) != DW_TAG_array_type || passing.size > 2 * kWordBytes;
    if (passing.size > 2 * kWordBytes) return passing.alignment <= kWordBytes && passing.way == Way::kMemory;
    std::vector<Field> fields = fields_of(type);
    std::erase_if(fields, [](const Field& field) { return !field.type || size_of(*field.type) == 0; });
    if (passing.way != Way::kRegisters || depth > kDeepestType) return false;
    if (fields.size() == 1) {
        // DWARF does not tell a #[repr(C)] wrapper of a number, which is returned as a block of bytes.
        const Dwarf_Die wrapped = fields[0].type.value();
        return (is_record(wrapped) || passing.words == std::vector{Passing::Word::kInteger}) &&
               is_returned_as_in_c(wrapped, passing, depth + 1);
    }
    return fields.size() == 2 && passing.size == 2 * kWordBytes &&
           std::ranges::all_of(fields, [](const Field& field) {
               return field.offset.value_or(1) % kWordBytes == 0 && !is_record(field.type.value()) &&
                      tag_of(field.type.value()) != DW_TAG_array_type;
           });
}

class PrototypeReader {
public:
    PrototypeReader(DebugInfo& debug_info, Dwarf_Die function, const FunctionCode& code)
        : debug_info_(debug_info),
          code_(code),
          compiler_(compiler_of(function, debug_info)),
          locator_(function, code.address, code.bytes, compiler_.is_optimising, compiler_.is_llvm) {
        const uint64_t convention = number_of(function, DW_AT_calling_convention).value_or(DW_CC_normal);
        is_unchanged_ = !code.is_clone && (convention == DW_CC_normal || convention == DW_CC_program) &&
                        (compiler_.marks_changed_functions || !may_be_changed_by_llvm());
        keeps_convention_ = is_unchanged_ && compiler_.language == Compiler::Language::kC;
        const std::optional<Dwarf_Die> result = type_of(function);
        const Passing passing = result ? passing_of(*result, debug_info) : Passing{Way::kRegisters};
        keeps_convention_ &= passing.way != Way::kUnknown;
        if (passing.way == Way::kMemory || passing.way == Way::kReference) {
            // Two `long double` are returned in registers, with no hidden argument that points to them.
            if (!is_wide_pair(result)) allocator_.take_word(Passing::Word::kInteger);
        }
        for (Dwarf_Die parameter : parameters_of(function)) read_parameter(parameter);
        drop_rivals();
        if (result) result_ = TypedObject{result, locate_result(*result, passing)};
    }

    Prototype take(std::span<const ValuePath> paths) {
        Prototype prototype;
        NamedObjects roots;
        for (const Parameter& parameter : parameters_) {
            if (parameter.is_hidden) continue;
            TypedObject& value = roots.emplace_back(parameter.name, parameter.value).second;
            // gfortran passes the length of a text after all other arguments.
            if (const auto length = std::ranges::find(parameters_, "_" + parameter.name, &Parameter::name);
                length != parameters_.end() && length->is_hidden)
                value.length = {length->value.object, length->size};
            if (paths.empty()) add(scalars_of(value, parameter.name, debug_info_), prototype.parameters);
        }
        bool has_result_path = false;
        for (ValuePath path : paths) {
            if (compiler_.language == Compiler::Language::kFortran) make_lower_case(path);
            const bool is_of_result = result_ && path.root == kResult &&
                                      std::ranges::count(parameters_, kResult, &Parameter::name) == 0;
            has_result_path |= is_of_result;
            std::vector<StoredScalar>& scalars = is_of_result ? prototype.results : prototype.parameters;
            try {
                add(follow_path(path, is_of_result ? NamedObjects{{path.root, *result_}} : roots,
                                debug_info_),
                    scalars);
            } catch (const Error& error) {
                prototype.mistakes.push_back(fmt::format("'{}': {}", path.text, error.what()));
                scalars.push_back({{path.text}});
            }
        }
        if (result_ && !has_result_path)
            add(scalars_of(*result_, std::string(kResult), debug_info_), prototype.results);
        // A function whose result nobody uses may well leave by a jump, where no result is recorded.
        if (std::ranges::none_of(prototype.results,
                                 [](const StoredScalar& each) { return each.place.has_value(); }))
            add(std::exchange(prototype.results, {}), prototype.parameters);
        return prototype;
    }

private:
    struct Parameter {
        std::string name;
        TypedObject value;
        uint64_t size = 0;
        bool is_hidden = false;
        bool is_confirmed = false;  // by the convention
    };

    static void add(std::vector<StoredScalar> more, std::vector<StoredScalar>& scalars) {
        std::ranges::move(more, std::back_inserter(scalars));
    }

    static bool is_wide_pair(const std::optional<Dwarf_Die>& type) {
        return type && tag_of(*type) == DW_TAG_base_type && number_in(*type).is_complex &&
               number_in(*type).kind == NumberKind::kWideReal;
    }

    bool may_be_changed_by_llvm() const {
        return compiler_.is_llvm && compiler_.is_optimising && code_.is_local;
    }

    Object by_convention(const std::optional<Dwarf_Die>& type) {
        const Passing passing = type ? passing_of(*type, debug_info_) : Passing();
        const bool is_number = type && tag_of(*type) == DW_TAG_base_type;
        // Compilers differ on a 128-bit integer that does not fit the registers. A function without a
        // prototype gets its floats as doubles.
        const bool is_split = is_number && compiler_.is_llvm && passing.alignment > kWordBytes &&
                              passing.way == Way::kRegisters && !allocator_.has_registers_for(passing);
        const bool is_widened = is_number && compiler_.lacks_prototype && passing.size == sizeof(float) &&
                                number_in(*type).kind == NumberKind::kReal;
        keeps_convention_ &= passing.way != Way::kUnknown && !is_split && !is_widened;
        return keeps_convention_ ? allocator_.take(passing) : Object();
    }

    void read_parameter(Dwarf_Die entry) {
        const std::optional<Dwarf_Die> type = type_of(entry);
        Parameter parameter{.name = std::string(name_of(entry)),
                            .value = {type},
                            .size = type ? size_of(debug_info_.defined(*type)).value_or(kWordBytes) : 0};
        parameter.is_hidden = is_hidden(entry);
        if (parameter.name.empty()) parameter.name = "arg" + std::to_string(parameters_.size() + 1);

        const Object conventional = by_convention(type);
        const Object located = locator_.locate(entry, parameter.size);
        if (contradict(conventional, located, parameter.size)) {
            keeps_convention_ = is_unchanged_ = false;
            // An optimiser may have given the parameter a new value before the first instruction.
            if (!compiler_.is_optimising && !locator_.is_overwritten(located))
                parameter.value.object = located;
        } else if (keeps_convention_) {
            // LLVM's callers pass anything for an argument that is not used, and then it has no location.
            const bool may_be_missing = compiler_.is_llvm && compiler_.is_optimising;
            parameter.value.object = may_be_missing
                                         ? locator_.with_used_registers(located, conventional, parameter.size)
                                         : conventional;
            parameter.is_confirmed = true;
        } else if (!locator_.is_overwritten(located)) {
            parameter.value.object = located;
        }
        if (type && is_stale_or_indirect(parameter, *type)) parameter.value.object = {};
        parameters_.push_back(std::move(parameter));
    }

    // LLVM's callers do not fill a structure on the stack that the function ignores. And where only the
    // address of a structure is on the stack, LLVM says that the structure itself is.
    bool is_stale_or_indirect(const Parameter& parameter, Dwarf_Die type) const {
        const Object& object = parameter.value.object;
        if (!compiler_.is_llvm || !compiler_.is_optimising ||
            (!is_record(type) && tag_of(type) != DW_TAG_array_type))
            return false;
        if (parameter.is_confirmed) return locator_.is_unused_on_stack(object, parameter.size);
        return object.run(parameter.size) && object.address().value_or(Pointer()).is_on_stack();
    }

    static bool is_hidden(Dwarf_Die parameter) {
        return dwarf_hasattr_integrate(&parameter, DW_AT_artificial) != 0 && name_of(parameter) != "this";
    }

    // If two parameters are said to be in one register, one of them has been assigned the other.
    void drop_rivals() {
        if (!compiler_.is_optimising) return;
        const std::vector<Parameter> all = parameters_;
        for (size_t index = 0; index < all.size(); index++) {
            for (size_t other = 0; other < all.size() && !all[index].is_confirmed; other++)
                if (other != index && overlap(all[index].value.object, all[index].size,
                                              all[other].value.object, all[other].size))
                    parameters_[index].value.object = {};
        }
    }

    Object locate_result(Dwarf_Die type, const Passing& passing) const {
        const bool is_in_memory = passing.way == Way::kMemory || passing.way == Way::kReference;
        // LLVM may spare a function of its own from returning the result's address.
        if (!is_unchanged_ || is_wide_pair(type) || (is_in_memory && may_be_changed_by_llvm())) return {};
        switch (compiler_.language) {
            case Compiler::Language::kC:
                return result_of(passing);
            case Compiler::Language::kFortran:
                return tag_of(type) == DW_TAG_base_type || is_record(type) ? result_of(passing) : Object();
            case Compiler::Language::kRust:
                return is_returned_as_in_c(type, passing) ? result_of(passing) : Object();
            case Compiler::Language::kOther:
                break;
        }
        return {};
    }

    DebugInfo& debug_info_;
    const FunctionCode code_;
    const Compiler compiler_;
    const ParameterLocator locator_;
    bool is_unchanged_ = false;  // nothing shows that the compiler has changed its parameters or its result
    bool keeps_convention_ = false;  // so far, the allocator knows where the arguments are
    ArgumentAllocator allocator_;
    std::vector<Parameter> parameters_;
    std::optional<TypedObject> result_;
};

}  // namespace

std::optional<Prototype> prototype_of(DebugInfo& debug_info, FunctionCode code,
                                      std::span<const ValuePath> paths) {
    std::optional<Dwarf_Die> function = debug_info.function_at(code.address);
    if (!function) return std::nullopt;
    Dwarf_Addr base = 0;
    Dwarf_Addr start = 0;
    Dwarf_Addr end = 0;
    // An address within a function, such as another entry of Fortran's, has other arguments.
    for (ptrdiff_t next = 0; (next = dwarf_ranges(&*function, next, &base, &start, &end)) > 0;) {
        if (start != code.address) continue;
        code.bytes = code.bytes.first(std::min<uint64_t>(code.bytes.size(), end - start));
        return PrototypeReader(debug_info, *function, code).take(paths);
    }
    return std::nullopt;
}

}  // namespace luge::binary

#include "binary/x86_64/calling_convention.h"

#include <dwarf.h>

#include <algorithm>

#include "binary/dwarf_types.h"

namespace luge::binary {
namespace {

using Bank = Register::Bank;
using Way = Passing::Way;
using Word = Passing::Word;

constexpr std::array<uint64_t, 6> kIntegerRegisters = {5, 4, 1, 2, 8, 9};
constexpr uint8_t kRealRegisters = 8;
constexpr uint64_t kLargestInRegisters = 16;
constexpr Register kSecondResult{Bank::kInteger, 2};

bool copies_or_moves(Dwarf_Die member, Dwarf_Die owner) {
    const std::string_view owners_name = name_of(owner);
    if (name_of(member) != owners_name.substr(0, owners_name.find('<'))) return false;
    std::vector<Dwarf_Die> parameters = children_of(member);
    std::erase_if(parameters, [](Dwarf_Die each) { return has(each, DW_AT_artificial); });
    const std::optional<Dwarf_Die> reference = parameters.size() == 1 ? type_of(parameters[0]) : std::nullopt;
    const std::optional<Dwarf_Die> copied =
        reference && is_reference(*reference) ? type_of(*reference) : std::nullopt;
    return copied && name_of(*copied) == owners_name;
}

// gcc does not say how a class is passed. It goes by reference if a member is virtual, or is a destructor or
// a copy or move constructor that the programmer wrote; or if all those constructors are deleted.
bool is_copied_specially(Dwarf_Die record) {
    if (const std::optional<uint64_t> stated = number_of(record, DW_AT_calling_convention))
        return stated == DW_CC_pass_by_reference;
    bool has_deleted = false;
    bool has_trivial = false;
    for (Dwarf_Die member : children_of(record)) {
        if (has(member, DW_AT_virtuality)) return true;
        if (tag_of(member) != DW_TAG_subprogram) continue;
        const bool is_deleted = has(member, DW_AT_deleted);
        const bool is_written = !is_deleted && !has(member, DW_AT_artificial) &&
                                number_of(member, DW_AT_defaulted) != DW_DEFAULTED_in_class;
        const bool copies = copies_or_moves(member, record);
        if (is_written && (copies || name_of(member).starts_with('~'))) return true;
        (is_deleted ? has_deleted : has_trivial) |= copies;
    }
    return has_deleted && !has_trivial;
}

class Classifier {
public:
    explicit Classifier(DebugInfo& debug_info) : debug_info_(debug_info) {}

    Passing classify(Dwarf_Die type) {
        add(type, 0, 0);
        const uint64_t size = size_of(debug_info_.defined(type)).value_or(0);
        Passing passing{Way::kRegisters, {}, size, alignment_};
        const bool has_words = words_[0] != Word::kPadding || words_[1] != Word::kPadding;
        if (is_by_reference_)
            passing.way = Way::kReference;
        else if (!is_known_)
            passing.way = Way::kUnknown;
        else if (size > kLargestInRegisters || is_unaligned_ || (has_wide_real_ && has_words))
            passing.way = Way::kMemory;
        else if (has_wide_real_)
            passing.way = Way::kWideReal;
        else
            passing.words.assign(words_.begin(), words_.begin() + (size + kWordBytes - 1) / kWordBytes);
        return passing;
    }

private:
    void add(std::optional<Dwarf_Die> declared, uint64_t offset, int depth) {
        is_known_ &= declared && depth < kDeepestType;
        if (!declared || !is_known_) return;
        const Dwarf_Die type = debug_info_.defined(*declared);
        const uint64_t size = size_of(type).value_or(0);
        alignment_ = std::max(alignment_, number_of(type, DW_AT_alignment).value_or(0));
        if (is_std_string(type))
            is_by_reference_ = true;
        else if (is_record(type))
            add_fields(type, offset, depth);
        else if (tag_of(type) == DW_TAG_array_type)
            add_elements(type, size, offset, depth);
        else if (tag_of(type) == DW_TAG_base_type)
            add_number(number_in(type), size, offset);
        else
            add_scalar(Word::kInteger, offset, size, std::min<uint64_t>(size, kWordBytes));
    }

    void add_fields(Dwarf_Die record, uint64_t offset, int depth) {
        is_known_ &= !has(record, DW_AT_declaration);
        is_by_reference_ |= is_copied_specially(record);
        for (const Field& field : fields_of(record)) {
            const uint64_t start = offset + field.offset.value_or(0);
            if (field.bit_size > 0)
                add_scalar(Word::kInteger, start, (field.bit_offset + field.bit_size + 7) / 8, 1);
            else
                add(field.type, start, depth + 1);
        }
    }

    void add_elements(Dwarf_Die array, uint64_t size, uint64_t offset, int depth) {
        const std::optional<Elements> elements = elements_of(array);
        const bool is_vector = has(array, DW_AT_GNU_vector);
        // Longer vectors are passed by rules that depend on the compiler's options.
        is_known_ &= elements && (!is_vector || size == kWordBytes || size == kLargestInRegisters);
        if (is_vector) return add_scalar(Word::kReal, offset, size, size);
        for (uint64_t start = 0; elements && start < std::min(size, kLargestInRegisters);
             start += elements->size)
            add(elements->type, offset + start, depth + 1);
    }

    void add_number(Number number, uint64_t size, uint64_t offset) {
        const uint64_t each = number.is_complex ? size / 2 : size;
        const bool is_real = number.kind == NumberKind::kReal || number.kind == NumberKind::kOtherReal;
        if (number.kind == NumberKind::kWideReal) {
            has_wide_real_ = true;
            return add_scalar(Word::kPadding, offset, 0, each);
        }
        for (uint64_t start = 0; each > 0 && start < size; start += each)
            add_scalar(is_real ? Word::kReal : Word::kInteger, offset + start, each, each);
    }

    // A word goes into a vector register if it holds nothing but real numbers.
    void add_scalar(Word word, uint64_t offset, uint64_t size, uint64_t alignment) {
        is_known_ &= alignment > 0;
        is_unaligned_ |= alignment > 0 && offset % alignment != 0;
        alignment_ = std::max(alignment_, alignment);
        for (uint64_t byte = offset; byte < std::min(offset + size, kLargestInRegisters); byte++) {
            Word& own = words_[byte / kWordBytes];
            const bool is_rest = word == Word::kReal && byte - offset >= kWordBytes && own != Word::kReal;
            if (own != Word::kInteger) own = is_rest ? Word::kRestOfReal : word;
        }
    }

    DebugInfo& debug_info_;
    std::array<Word, 2> words_{};
    uint64_t alignment_ = kWordBytes;
    bool is_known_ = true;
    bool is_by_reference_ = false;
    bool is_unaligned_ = false;
    bool has_wide_real_ = false;
};

// `next` gives the register for a word.
template <typename Next>
Object in_registers(const std::vector<Word>& words, Next next) {
    std::vector<Object::Byte> bytes;
    for (Word word : words) {
        const Object held =
            word == Word::kInteger || word == Word::kReal ? Object::holding({next(word)}) : Object();
        for (size_t index = 0; index < kWordBytes; index++) bytes.push_back(held.byte(index));
    }
    return Object(std::move(bytes));
}

}  // namespace

Passing passing_of(Dwarf_Die type, DebugInfo& debug_info) { return Classifier(debug_info).classify(type); }

bool ArgumentAllocator::has_registers_for(const Passing& passing) const {
    return passing.way == Way::kRegisters &&
           integers_ + std::ranges::count(passing.words, Word::kInteger) <= std::ssize(kIntegerRegisters) &&
           reals_ + std::ranges::count(passing.words, Word::kReal) <= kRealRegisters;
}

Object ArgumentAllocator::take(const Passing& passing) {
    if (passing.way == Way::kUnknown) return {};
    if (passing.way == Way::kReference) return take_word(Word::kInteger).pointee();
    if (has_registers_for(passing)) {
        return in_registers(passing.words, [&](Word word) {
            return word == Word::kReal ? Register{Bank::kReal, reals_++}
                                       : Register{Bank::kInteger, integers_++};
        });
    }
    auto round_up = [](uint64_t size, uint64_t step) { return (size + step - 1) / step * step; };
    const uint64_t start = round_up(stack_bytes_, passing.alignment);
    stack_bytes_ = start + round_up(passing.size, kWordBytes);
    return Object::at(Pointer{{Bank::kStackPointer}}.plus(kWordBytes + start));
}

Object result_of(const Passing& passing) {
    if (passing.way == Way::kUnknown) return {};
    if (passing.way == Way::kMemory || passing.way == Way::kReference) return Object::at({{Bank::kResult}});
    uint8_t integers = 0;
    uint8_t reals = 0;
    if (passing.way == Way::kWideReal)
        return in_registers({Word::kReal, Word::kReal}, [&](Word) {
            return Register{Bank::kWideResult, reals++};
        });
    return in_registers(passing.words, [&](Word word) {
        return word == Word::kReal ? Register{Bank::kReal, reals++}
               : integers++ == 0   ? Register{Bank::kResult}
                                   : kSecondResult;
    });
}

Object register_at_entry(uint64_t dwarf_number) {
    if (dwarf_number == kStackPointer) return Object::holding({{Bank::kStackPointer}});
    if (dwarf_number - kFirstVectorRegister < kRealRegisters)
        return Object::holding({{Bank::kReal, static_cast<uint8_t>(dwarf_number - kFirstVectorRegister)}});
    const auto* found = std::ranges::find(kIntegerRegisters, dwarf_number);
    if (found == kIntegerRegisters.end()) return {};
    return Object::holding({{Bank::kInteger, static_cast<uint8_t>(found - kIntegerRegisters.begin())}});
}

}  // namespace luge::binary

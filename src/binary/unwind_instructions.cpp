// Runs the instructions of an entry of `.eh_frame`, which change the rules from one address to the next.
#include <dwarf.h>

#include "binary/byte_reader.h"
#include "binary/unwind_table.h"

namespace luge::binary {
namespace {

class RuleReader {
public:
    explicit RuleReader(const FrameDescription& description)
        : description_(description), reader_(description.initial_instructions, 0) {
        rule_.row.address = description.address;
    }

    // Gives `goes_on` each rule in turn, with the address at which it ends. False if it meets damage.
    bool run(auto goes_on) {
        auto run_all = [&] {
            while (!reader_.at_end()) {
                const uint64_t distance = step();
                if (distance == 0) continue;
                const uint64_t end = rule_.row.address + distance * description_.code_alignment;
                if (!goes_on(rule_, end)) return false;
                rule_.row.address = end;
            }
            return reader_.ok();
        };
        if (run_all()) {
            initial_registers_ = rule_.registers;
            reader_ = ByteReader(description_.instructions, 0);
            run_all();
        }
        return reader_.ok();
    }

    const UnwindRule& rule() const { return rule_; }

private:
    using Kind = RegisterRule::Kind;

    int64_t scaled(uint64_t offset) const {
        return static_cast<int64_t>(offset * description_.data_alignment);
    }
    Bytes read_expression() { return reader_.take(reader_.read_uleb()).rest(); }

    void set(uint64_t column, const RegisterRule& rule) {
        if (column < UnwindRule::kColumns) rule_.registers[column] = rule;
        if (column == description_.return_column) rule_.row.outermost = rule.kind == Kind::kUndefined;
    }

    void restore(uint64_t column) {
        set(column, column < UnwindRule::kColumns ? initial_registers_[column] : RegisterRule());
    }

    // Runs one instruction, and returns by how much it advances the address.
    uint64_t step() {
        const auto code = reader_.read<uint8_t>();
        const uint8_t operand = code & 0x3f;
        switch (code >= 0x40 ? code & 0xc0 : code) {
            case DW_CFA_advance_loc:
                return operand;
            case DW_CFA_advance_loc1:
                return reader_.read<uint8_t>();
            case DW_CFA_advance_loc2:
                return reader_.read<uint16_t>();
            case DW_CFA_advance_loc4:
                return reader_.read<uint32_t>();
            case DW_CFA_nop:
                break;
            case DW_CFA_GNU_args_size:
                reader_.read_uleb();
                break;
            case DW_CFA_remember_state:
                remembered_.push_back(rule_);
                break;
            case DW_CFA_restore_state:
                restore_state();
                break;
            case DW_CFA_offset:
                set(operand, {.kind = Kind::kAtOffset, .offset = scaled(reader_.read_uleb())});
                break;
            case DW_CFA_restore:
                restore(operand);
                break;
            default:
                if (!change_frame_address(code)) change_register(code, reader_.read_uleb());
        }
        return 0;
    }

    void restore_state() {
        if (remembered_.empty()) return reader_.fail();
        remembered_.back().row.address = rule_.row.address;
        rule_ = remembered_.back();
        remembered_.pop_back();
    }

    // False if that instruction is about something else.
    bool change_frame_address(uint8_t code) {
        FrameRow& row = rule_.row;
        switch (code) {
            case DW_CFA_def_cfa:
                row.base = reader_.read_uleb();
                [[fallthrough]];
            case DW_CFA_def_cfa_offset:
                row.offset = static_cast<int64_t>(reader_.read_uleb());
                return true;
            case DW_CFA_def_cfa_sf:
                row.base = reader_.read_uleb();
                [[fallthrough]];
            case DW_CFA_def_cfa_offset_sf:
                row.offset = scaled(reader_.read_sleb());
                return true;
            case DW_CFA_def_cfa_register:
                row.base = reader_.read_uleb();
                return true;
            case DW_CFA_def_cfa_expression:
                row.base = FrameRow::kComputed;
                rule_.frame_expression = read_expression();
                return true;
            default:
                return false;
        }
    }

    void change_register(uint8_t code, uint64_t column) {
        switch (code) {
            case DW_CFA_undefined:
                return set(column, {.kind = Kind::kUndefined});
            case DW_CFA_same_value:
                return set(column, {.kind = Kind::kUnchanged});
            case DW_CFA_restore_extended:
                return restore(column);
            case DW_CFA_offset_extended:
                return set(column, {.kind = Kind::kAtOffset, .offset = scaled(reader_.read_uleb())});
            case DW_CFA_offset_extended_sf:
                return set(column, {.kind = Kind::kAtOffset, .offset = scaled(reader_.read_sleb())});
            case DW_CFA_GNU_negative_offset_extended:
                return set(column, {.kind = Kind::kAtOffset, .offset = scaled(-reader_.read_uleb())});
            case DW_CFA_val_offset:
                return set(column, {.kind = Kind::kIsOffset, .offset = scaled(reader_.read_uleb())});
            case DW_CFA_val_offset_sf:
                return set(column, {.kind = Kind::kIsOffset, .offset = scaled(reader_.read_sleb())});
            case DW_CFA_register:
                return set(column, {Kind::kInRegister, static_cast<uint32_t>(reader_.read_uleb())});
            case DW_CFA_expression:
                return set(column, {.kind = Kind::kAtExpression, .expression = read_expression()});
            case DW_CFA_val_expression:
                return set(column, {.kind = Kind::kIsExpression, .expression = read_expression()});
            default:
                reader_.fail();
        }
    }

    const FrameDescription& description_;
    ByteReader reader_;
    UnwindRule rule_;
    std::array<RegisterRule, UnwindRule::kColumns> initial_registers_;
    std::vector<UnwindRule> remembered_;
};

}  // namespace

bool read_frame_rows(const FrameDescription& description, std::vector<FrameRow>& rows) {
    rows.clear();
    auto add = [&](const UnwindRule& rule, uint64_t /*end*/) {
        if (rows.empty() || !rows.back().same_rule(rule.row)) rows.push_back(rule.row);
        return true;
    };
    RuleReader reader(description);
    const bool is_sound = reader.run(add);
    add(reader.rule(), description.address + description.size);
    return is_sound;
}

void visit_unwind_rules(const FrameDescription& description,
                        const std::function<void(const UnwindRule&)>& visit) {
    RuleReader reader(description);
    const bool is_sound = reader.run([&](const UnwindRule& rule, uint64_t /*end*/) {
        visit(rule);
        return true;
    });
    if (is_sound) visit(reader.rule());
}

std::optional<UnwindRule> read_unwind_rule(const FrameDescription& description, uint64_t address) {
    RuleReader reader(description);
    const bool is_sound = reader.run([&](const UnwindRule&, uint64_t end) { return end <= address; });
    return is_sound ? std::optional(reader.rule()) : std::nullopt;
}

}  // namespace luge::binary

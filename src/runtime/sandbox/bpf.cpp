#include "runtime/sandbox/bpf.h"

#include "runtime/bytes.h"

namespace luge::runtime {
namespace {

// Returns false if there is no result.
bool compute(unsigned operation, uint32_t& value, uint32_t operand) {
    switch (operation) {
        case BPF_ADD:
            return value += operand, true;
        case BPF_SUB:
            return value -= operand, true;
        case BPF_MUL:
            return value *= operand, true;
        case BPF_DIV:
            if (operand != 0) value /= operand;
            return operand != 0;
        case BPF_AND:
            return value &= operand, true;
        case BPF_OR:
            return value |= operand, true;
        case BPF_XOR:
            return value ^= operand, true;
        case BPF_LSH:
            return value <<= operand % 32, true;
        case BPF_RSH:
            return value >>= operand % 32, true;
        case BPF_NEG:
            return value = -value, true;
        default:
            return false;
    }
}

// How many instructions a jump passes over.
uint32_t distance_of(sock_filter jump, uint32_t value, uint32_t operand) {
    switch (BPF_OP(jump.code)) {
        case BPF_JEQ:
            return value == operand ? jump.jt : jump.jf;
        case BPF_JGT:
            return value > operand ? jump.jt : jump.jf;
        case BPF_JGE:
            return value >= operand ? jump.jt : jump.jf;
        case BPF_JSET:
            return (value & operand) != 0 ? jump.jt : jump.jf;
        default:
            return jump.k;
    }
}

uint32_t loaded_by(sock_filter step, const seccomp_data& call, const uint32_t* memory) {
    switch (BPF_MODE(step.code)) {
        case BPF_ABS:
            return step.k <= sizeof call - sizeof(uint32_t)
                       ? load<uint32_t>(reinterpret_cast<const uint8_t*>(&call) + step.k)
                       : 0;
        case BPF_MEM:
            return memory[step.k % BPF_MEMWORDS];
        case BPF_LEN:
            return sizeof call;
        default:
            return step.k;
    }
}

}  // namespace

uint32_t run_filter(const sock_filter* program, uint32_t size, const seccomp_data& call) {
    uint32_t accumulator = 0;
    uint32_t index = 0;
    uint32_t memory[BPF_MEMWORDS] = {};
    for (uint64_t next = 0; next < size;) {
        const sock_filter step = program[next++];
        const uint32_t operand = BPF_SRC(step.code) == BPF_X ? index : step.k;
        switch (BPF_CLASS(step.code)) {
            case BPF_LD:
                accumulator = loaded_by(step, call, memory);
                break;
            case BPF_LDX:
                index = loaded_by(step, call, memory);
                break;
            case BPF_ST:
                memory[step.k % BPF_MEMWORDS] = accumulator;
                break;
            case BPF_STX:
                memory[step.k % BPF_MEMWORDS] = index;
                break;
            case BPF_ALU:
                if (!compute(BPF_OP(step.code), accumulator, operand)) return SECCOMP_RET_KILL;
                break;
            case BPF_JMP:
                next += distance_of(step, accumulator, operand);
                break;
            case BPF_RET:
                return BPF_RVAL(step.code) == BPF_A ? accumulator : step.k;
            default:
                if (BPF_MISCOP(step.code) == BPF_TAX)
                    index = accumulator;
                else
                    accumulator = index;
        }
    }
    return SECCOMP_RET_KILL;
}

}  // namespace luge::runtime

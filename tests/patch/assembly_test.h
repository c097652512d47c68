// A fixture for tests whose sample is a few lines of assembly.
#pragma once

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <optional>

#include "binary/workshop.h"
#include "patch/live_sample.h"
#include "patch/verifier/verifier.h"

namespace luge::testing {

class AssemblyTest : public ::testing::Test {
protected:
    // `fn NAME` and `end NAME` enclose a function. Nothing is aligned, so there is no padding unless it is
    // asked for.
    std::filesystem::path assemble(std::string_view source) {
        constexpr std::string_view kMacros = R"(
            .section .note.GNU-stack, "", @progbits
            .text
            .macro fn name
                .globl \name; .protected \name; .type \name, @function
                \name: .cfi_startproc
            .endm
            .macro end name
                .cfi_endproc; .size \name, . - \name
            .endm
        )";
        return shop.build("gcc -shared -nostartfiles", "a.s", fmt::format("{}{}\n", kMacros, source));
    }

    // Plans the sample, verifies the plan, and installs it.
    LiveSample& load(std::string_view source, const patch::PlanOptions& options = {}) {
        sample.reset();
        sample.emplace(assemble(source), options);
        EXPECT_THAT(verifier::verify(shop / "sample", sample->plan()), ::testing::IsEmpty());
        sample->install();
        return *sample;
    }

    // As "RESULT: PROBES".
    std::string call(std::string_view name, long argument = 0) {
        long result = sample->call(name, argument);
        return fmt::format("{}: {}", result, sample->take_log());
    }

    Workshop shop;
    std::optional<LiveSample> sample;
};

}  // namespace luge::testing

// The targets that read what other tools write: programs, their tables, and XRay's logs.
#include <cstdlib>
#include <optional>

#include "binary/exception_table.h"
#include "binary/frame_rules.h"
#include "binary/function_names.h"
#include "binary/sled_map.h"
#include "binary/unwind_table.h"
#include "formats/importers.h"
#include "fuzz/targets.h"
#include "patch/planner.h"
#include "support/error.h"
#include "trace/block_reader.h"
#include "trace/scratch_trace.h"

namespace luge::fuzz {
namespace {

constexpr uint64_t kAddress = 0x2000;

void require(bool condition) {
    if (!condition) std::abort();
}

std::optional<binary::ElfFile> open(binary::Bytes input) {
    try {
        return binary::ElfFile("/nonexistent/input", {input.begin(), input.end()});
    } catch (const Error&) {
        return std::nullopt;
    }
}

}  // namespace

void unwind_table(binary::Bytes input) {
    std::vector<binary::FrameRow> rows;
    for (const binary::FrameDescription& description : binary::read_unwind_table(input, kAddress)) {
        binary::read_frame_rows(description, rows);
        require(!rows.empty() && rows.front().address == description.address);
        binary::read_unwind_rule(description, rows.back().address);
    }
}

void exception_table(binary::Bytes input) {
    if (auto pads = binary::read_landing_pads(input, kAddress, kAddress / 2, kAddress))
        require(pads->size() <= input.size());
}

void sled_map(binary::Bytes input) {
    for (const binary::Sled& sled : binary::read_sled_map(input, kAddress))
        require(sled.kind <= binary::SledKind::kTypedEvent);
}

void elf_file(binary::Bytes input) {
    std::optional<binary::ElfFile> file = open(input);
    if (!file) return;
    require(file->build_id().size() % 2 == 0 && file->soname().size() < input.size());
    binary::FunctionNames names(*file);
    binary::demangle(names.symbol_at(file->find_export("run").value_or(0)));
    for (const binary::Section& section : file->sections()) file->import_name_at(section.address);
    binary::FrameRules rules(*file);
    for (const binary::FrameDescription& description : binary::read_unwind_table(*file))
        rules.caller_of({}, description.address + description.size - 1, {0, input});
}

void planner(binary::Bytes input) {
    std::optional<binary::ElfFile> file = open(input);
    if (!file) return;
    patch::Plan plan = patch::make_plan(*file, {.hooks = {{"run", 0, true, true}}});
    for (const channel::CodeChange& change : plan.changes)
        require(change.in_stubs ? change.address + change.size <= plan.stubs.size()
                                : file->bytes_at(change.address).size() >= change.size);
}

void xray_log(binary::Bytes input) {
    const testing::ScratchFolder folder;
    testing::write_bytes(folder.path() / "log", std::string(input.begin(), input.end()));
    try {
        formats::TraceBuilder builder(folder.path() / "imported.luge", {});
        if (!formats::read_xray({.source = folder.path() / "log"}, builder)) return;
        builder.finish();
    } catch (const Error&) {
        return;
    }
    const trace::Trace imported(folder.path());
    trace::BlockReader reader(imported);
    for (const trace::Block& block : imported.event_blocks) reader.spans(block);
    require(imported.holes().empty());
}

}  // namespace luge::fuzz

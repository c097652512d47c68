#include "recorder/modules/module_catalog.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "binary/sled_map.h"
#include "channel/helper_hook.h"
#include "patch/plan_cache.h"
#include "patch/x86_64/increments.h"
#include "recorder/modules/call_choice.h"
#include "recorder/modules/frame_steps.h"
#include "recorder/modules/hook_choice.h"
#include "recorder/modules/probed_functions.h"
#include "recorder/modules/xray_choice.h"
#include "support/error.h"
#include "support/name_pattern.h"
#include "support/parallel.h"

namespace luge::recorder {
namespace {

using namespace std::chrono_literals;

constexpr auto kLongPlanning = 1s;
constexpr auto kPlanningPause = 500ms;

void count_functions(const patch::ReadyPlan& plan, const ModuleChoice& choice, trace::Module& description) {
    describe_probes(plan.functions, choice.functions, choice.signatures, description);
    if (choice.without_sleds == 0) return;
    description.filtered_out -= choice.without_sleds;
    description.skipped.push_back(
        {"not instrumented for XRay; --module or --only can name it", choice.without_sleds});
}

// Whether a stripped file says of hardly any of its code where the functions are.
bool hides_its_functions(const binary::ElfFile& file, const patch::ReadyPlan& plan) {
    constexpr size_t kMostStartUpBytes = 512;  // the compiler's own code never has unwind tables
    const binary::Section* text = file.find_section(".text");
    if (text == nullptr || text->bytes.size() <= kMostStartUpBytes || file.find_section(".symtab"))
        return false;
    size_t described = 0;
    for (const patch::PlannedFunction& function : plan.functions) described += function.size;
    return described < text->bytes.size() / 10;
}

// Keeps a budget from removing the probes by which the runtime learns of descriptors and waiting threads.
void keep_needed_probes(const ModuleChoice& choice, patch::ReadyPlan& plan) {
    for (const auto& [address, signature] : choice.signatures) {
        const auto function =
            std::ranges::lower_bound(plan.functions, address, {}, &patch::PlannedFunction::address);
        if (function != plan.functions.end() && function->address == address && signature.tells_runtime())
            function->remove = {};
    }
}

// A module's journal entry: enough for a salvage to name the functions, and to tell most jumps within them
// from exits.
std::string pack_functions(const LoadedModule& module) {
    std::vector<patch::CodeRange> ranges;
    ranges.reserve(module.functions.size());
    for (const patch::PlannedFunction& function : module.functions)
        ranges.push_back({function.address, function.size});
    Packer packer;
    packer.add(module.first_function, ranges, module.roots, module.low_address, module.high_address);
    for (const auto& [address, signature] : module.signatures) signature.pack(packer.add(address));
    return packer.take();
}

std::string some_of(const std::set<std::string>& names) {
    constexpr size_t kNamed = 5;
    const std::vector<std::string> first(
        names.begin(), std::next(names.begin(), static_cast<ptrdiff_t>(std::min(names.size(), kNamed))));
    return fmt::format("{}{}", fmt::join(first, ", "),
                       names.size() > kNamed ? fmt::format(" and {} more", names.size() - kNamed) : "");
}

}  // namespace

void unpack_functions(const std::string& entry, LoadedModule& module) {
    std::vector<patch::CodeRange> ranges;
    Unpacker unpacker(entry);
    unpacker.get(module.first_function, ranges, module.roots, module.low_address, module.high_address);
    for (uint32_t address = 0; !unpacker.done();) {
        unpacker.get(address);
        module.signatures[address].unpack(unpacker);
    }
    for (patch::CodeRange range : ranges)
        module.functions.push_back({.address = range.address, .size = range.size});
}

std::optional<trace::ModuleId> ModuleCatalog::request(const std::filesystem::path& path,
                                                      const std::filesystem::path& readable,
                                                      const channel::ModuleLoad& load,
                                                      channel::ThreadHeader& requester) {
    const LoadedModule* module = add(path, readable, load);
    requests_.push_back({&requester, load.request, module});
    return module != nullptr ? std::optional(module->description.id) : std::nullopt;
}

const LoadedModule* ModuleCatalog::add(const std::filesystem::path& path,
                                       const std::filesystem::path& readable,
                                       const channel::ModuleLoad& load) {
    try {
        return &open(path, binary::ElfFile(readable), load);
    } catch (const Error& error) {
        if (unusable_.insert(path).second) {
            describe({.id = static_cast<trace::ModuleId>(descriptions_.size()),
                      .name = path.filename(),
                      .path = path,
                      .not_traced = error.what()});
            gaps_.add({.what = fmt::format("{} was not traced: {}", path.filename().string(), error.what()),
                       .spares_functions = true});
        }
        return nullptr;
    }
}

LoadedModule& ModuleCatalog::open(const std::filesystem::path& path, binary::ElfFile file,
                                  const channel::ModuleLoad& load) {
    if (file.dynamic_address() != load.dynamic_address)
        throw Error("{} is not the file that was loaded", path.string());
    std::unique_ptr<LoadedModule>& known = modules_[file.identity()];
    if (known) return *known;

    known = std::make_unique<LoadedModule>(std::move(file));
    LoadedModule& module = *known;
    module.description = {.id = ids_.try_emplace(module.file->identity(), descriptions_.size()).first->second,
                          .name = path.filename(),
                          .path = path,
                          .build_id = module.file->build_id(),
                          .not_traced = "the recording ended while it was being planned"};
    describe(module.description);
    ModuleChoice choice = choose(module, load.is_internal != 0);
    // Otherwise the names can wait until the trace is read, and no download holds the program up.
    if (choice.not_traced.empty() && selection_.needs_debug_files()) module.names.allow_servers();
    if (!choice.plan && !selection_.heap) {
        finish(module, {std::move(choice)});
        return module;
    }
    std::packaged_task<Prepared()> task([this, &module, choice] { return prepare(module, choice); });
    if (planning_.empty()) {
        const auto now = std::chrono::steady_clock::now();
        if (now - std::exchange(last_planning_check_, now) > kPlanningPause) time_planning_ = {};
    }
    Planning& planning = planning_.emplace_back(Planning{&module, task.get_future()});
    planning.planner = start_or_run([this, task = std::move(task)]() mutable {
        task();
        channel_.ring();
    });
    return module;
}

// The loader goes breadth first, so the modules that need this one and are nearer to the program have been
// seen by now.
ModuleChoice ModuleCatalog::choose(const LoadedModule& module, bool is_loaded_internally) {
    const std::string& name = module.description.name;
    const auto needed = is_needed_internally_.find(name);
    const bool is_internal = needed != is_needed_internally_.end() ? needed->second : is_loaded_internally;
    ModuleChoice choice = choose_module(selection_, name, module.file.value(), is_internal);
    for (const std::string& library : module.file->needed_libraries())
        is_needed_internally_.try_emplace(library, true).first->second &= is_internal || choice.has_adapter;
    // MPI libraries load those of GPUs just to look for devices.
    if (!choice.gap.empty() && !is_internal) gaps_.add({.what = choice.gap, .spares_functions = true});
    return choice;
}

ModuleCatalog::Prepared ModuleCatalog::prepare(const LoadedModule& module, ModuleChoice choice) const {
    std::vector<channel::FrameStepRow> frame_steps;
    try {
        if (selection_.heap) frame_steps = read_frame_steps(*module.file);
        if (!choice.plan) return {std::move(choice), {}, std::move(frame_steps)};
        patch::ReadyPlan plan = patch::cached_plan(*module.file, choice.plan.value());
        if (!plan.module_skipped.empty()) throw Error("{}", plan.module_skipped);
        choose_functions(selection_, module.description.name, module.names, plan, choice);
        follow_xrays_choice(selection_, module.description.name, *module.file, module.names, plan, choice);
        complete_signatures(selection_, module.description.name, *module.file, module.names, plan, choice);
        keep_needed_probes(choice, plan);
        return {std::move(choice), std::move(plan), std::move(frame_steps)};
    } catch (const std::exception& error) {
        choice.not_traced = error.what();
        // What is wrong with a file is an Error. Anything else, such as a lack of memory, is Luge's own
        // fault.
        if (dynamic_cast<const Error*>(&error) == nullptr)
            gaps_.add({.what = fmt::format("{} was not traced: {}", module.description.name, error.what()),
                       .cuts_recording = true});
        choice.signatures.clear();
        return {std::move(choice), {}, std::move(frame_steps)};
    }
}

void ModuleCatalog::finish_planned(bool waits) {
    std::erase_if(planning_, [&](Planning& planning) {
        while (planning.prepared.wait_for(waits ? 50ms : 0ms) != std::future_status::ready) {
            give_notice_if_due(*planning.module);
            if (!waits) return false;
        }
        finish(*planning.module, planning.prepared.get());
        return true;
    });
}

void ModuleCatalog::give_notice_if_due(const LoadedModule& current) {
    const auto now = std::chrono::steady_clock::now();
    time_planning_ += now - std::exchange(last_planning_check_, now);
    if (notice_ && time_planning_ >= kLongPlanning) std::exchange(notice_, nullptr)(current.description.name);
}

void ModuleCatalog::finish(LoadedModule& module, const Prepared& prepared) {
    const auto& [choice, plan, frame_steps] = prepared;
    matched_.insert(choice.matched.begin(), choice.matched.end());
    report_missing_hooks(module, prepared);
    if (choice.not_traced.empty() && hides_its_functions(*module.file, plan))
        gaps_.add({.what = fmt::format("nearly all functions of {} are missing, since it has neither symbols "
                                       "nor unwind tables for them; build it with either",
                                       module.description.name)});
    if (choice.not_traced.empty() && plan.moved_sleds.empty() && !binary::read_sled_map(*module.file).empty())
        gaps_.add(
            {.what = fmt::format(
                 "{} has XRay sleds of an unknown form, so calls are missing if XRay's runtime patches them",
                 module.description.name)});
    module.description.not_traced = choice.not_traced;
    module.functions = plan.functions;
    for (size_t index : choice.always_timed)
        module.functions[index].demote = module.functions[index].remove = {};
    module.are_chosen = choice.functions;
    module.roots = choice.roots;
    module.parts = plan.parts;
    module.has_adapter = choice.has_adapter;
    module.signatures = choice.signatures;
    report_calls(module, choice);
    module.low_address = module.file->low_address();
    module.high_address = module.file->high_address();
    for (const binary::Section& section : module.file->sections()) {
        if (section.is_plt())
            module.plt.push_back(
                {static_cast<uint32_t>(section.address), static_cast<uint32_t>(section.bytes.size())});
    }
    functions_.add(module);
    journal_.set(Journal::Topic::kModule, module.description.id, pack_functions(module));

    if (const std::optional<PlacedImage> image =
            add_image(channel_, *module.file, plan, choice.functions, choice.roots, capture_calls(module),
                      module.first_function, frame_steps, choice.is_allocator)) {
        module.image_page = image->page;
        module.image_pages = image->pages;
    } else {
        module.description.not_traced =
            fmt::format("no room for its probes in {}", channel_.path().parent_path().string());
        gaps_.add({.what = module.description.name + ": " + module.description.not_traced,
                   .spares_functions = true});
    }
    if (module.description.not_traced.empty()) count_functions(plan, choice, module.description);
    describe(module.description);
    if (!channel_.control().is_sampling) return;
    module.unwind_rows.assign(plan.unwind_rows.begin(), plan.unwind_rows.end());
    module.islands.assign(plan.islands.begin(), plan.islands.end());
    module.stubs_size = plan.stubs.size();
}

void ModuleCatalog::report_missing_hooks(const LoadedModule& module, const Prepared& prepared) {
    if (!prepared.choice.plan) return;
    for (const patch::Hook& hook : prepared.choice.plan->hooks) {
        if (std::ranges::count(prepared.plan.placed_hooks, hook.address != 0 ? hook.address : hook.id) > 0 ||
            channel::is_helper_hook(hook.id))
            continue;
        gaps_.add({.what = fmt::format("{} in {} could not be hooked, so its effects are missing",
                                       hook.symbol, module.description.name)});
    }
    std::set<std::string> addresses;
    std::set<std::string> increments;
    for (uint32_t address : prepared.plan.unhooked_calls)
        (patch::is_increment(*module.file, address) ? increments : addresses)
            .insert(fmt::format("{:#x}", address));
    if (!increments.empty())
        gaps_.add(
            {.what = fmt::format("the atomic additions at {} in {} could not be hooked, so any of Coz's "
                                 "points there are missing",
                                 some_of(increments), module.description.name)});
    if (addresses.empty()) return;
    gaps_.add(
        {.what = fmt::format("the system calls at {} in {} could not be hooked, so an exec or a sandbox "
                             "that they start is not seen",
                             some_of(addresses), module.description.name)});
}

void ModuleCatalog::report_calls(const LoadedModule& module, const ModuleChoice& choice) {
    const std::string& name = module.description.name;
    if (!choice.untimed_calls.empty()) {
        gaps_.add({.what = fmt::format(
                       "calls of {} in {} may be missing, since some of their code cannot have probes",
                       some_of(choice.untimed_calls), name),
                   .spares_functions = true});
    }
    if (!choice.untyped_calls.empty()) {
        gaps_.add({.what = fmt::format("{} has no debug information for {}, so --args records registers; "
                                       "give types as in --args 'NAME@str,int->long', which are int, uint, "
                                       "long, ulong, short, char, bool, float, double, ptr and str",
                                       name, some_of(choice.untyped_calls)),
                   .spares_functions = true});
    }
    constexpr size_t kMostMistakes = 5;
    for (const auto& [mistake, function] : choice.mistaken_paths | std::views::take(kMostMistakes))
        gaps_.add({.what = fmt::format("--args for {} cannot record {}", function, mistake),
                   .spares_functions = true});
}

std::optional<channel::Fetches> ModuleCatalog::add_fetches(std::span<const channel::Fetch> fetches) {
    const std::span<channel::Fetch> all(channel_.control().fetches);
    const auto first = std::ranges::search(all.first(fetch_count_), fetches).begin();
    if (all.end() - first < std::ssize(fetches)) return std::nullopt;
    if (first == all.begin() + fetch_count_)
        fetch_count_ = std::ranges::copy(fetches, first).out - all.begin();
    return channel::Fetches{static_cast<uint16_t>(first - all.begin()),
                            static_cast<uint16_t>(fetches.size())};
}

// Returns the shape's number in the channel, unless there is no room.
std::optional<uint32_t> ModuleCatalog::add_shape(const Signature& signature) {
    const std::optional<channel::Fetches> at_entry = add_fetches(signature.fetches_at_entry);
    const std::optional<channel::Fetches> at_exit = add_fetches(signature.fetches_at_exit);
    if (!at_entry || !at_exit) return std::nullopt;
    channel::CallShape shape = signature.shape;
    shape.at_entry = *at_entry;
    shape.at_exit = *at_exit;
    const std::span<channel::CallShape> shapes(channel_.control().shapes);
    const auto kept = static_cast<uint32_t>(std::ranges::find(channel::kContendedRoles, shape.role) -
                                            channel::kContendedRoles);
    if (kept < channel::kContendedShapes && !shape.is_always_recorded) {
        if (shapes[kept].role != shape.role) shapes[kept] = shape;
        if (shapes[kept] == shape) return kept;
    }
    const auto number = static_cast<uint32_t>(
        std::find(shapes.begin() + channel::kContendedShapes, shapes.begin() + shape_count_, shape) -
        shapes.begin());
    if (number == shapes.size()) return std::nullopt;
    if (number == shape_count_) shapes[shape_count_++] = shape;
    return number;
}

// Gives each signature a shape in the channel. A call that cannot be captured keeps its ordinary probes.
std::map<uint32_t, CapturingProbes> ModuleCatalog::capture_calls(const LoadedModule& module) {
    std::map<uint32_t, CapturingProbes> captured;
    for (const auto& [address, signature] : module.signatures) {
        const uint32_t function = module.function_at(address).value_or(UINT32_MAX);
        const std::optional<uint32_t> shape = add_shape(signature);
        if (!shape || function > channel::kMaxCapturedFunction) continue;
        captured[function - module.first_function] = {
            .shape = *shape,
            .at_entry = !signature.only_ends_calls,
            .at_exit =
                !signature.results.empty() || !signature.fetches_at_exit.empty() || signature.only_ends_calls,
            .has_no_values =
                signature.only_from_outside && signature.parameters.empty() && signature.results.empty()};
    }
    if (captured.size() < module.signatures.size())
        gaps_.add({.what = fmt::format("some calls in {} have no arguments, since too many were asked for",
                                       module.description.name),
                   .spares_functions = true});
    return captured;
}

trace::ModuleId ModuleCatalog::add_sampled(const binary::ElfFile& file, const std::filesystem::path& path) {
    const auto [known, is_new] = ids_.try_emplace(file.identity(), descriptions_.size());
    if (is_new)
        describe({.id = known->second,
                  .name = path.filename(),
                  .path = path,
                  .build_id = file.build_id(),
                  .not_traced = "it was only sampled"});
    return known->second;
}

void ModuleCatalog::describe(const trace::Module& description) {
    descriptions_.resize(std::max<size_t>(descriptions_.size(), description.id + 1));
    descriptions_[description.id] = description;
    writer_.write(description);
}

void ModuleCatalog::answer_waiting(bool holds_program_back) {
    std::erase_if(requests_, [&](Request waiting) {
        const LoadedModule* module = waiting.module;
        if (holds_program_back && module != nullptr && glob_matches(kLoader, module->description.name))
            return false;
        if (std::ranges::count(planning_, module, &Planning::module) > 0) return false;
        channel::ImageAnswer answer{};
        if (module != nullptr) answer = {module->description.id, module->image_page, module->image_pages};
        answer.seal = answer.seal_for(waiting.request);
        waiting.header->answer = answer;
        waiting.header->answered_request.store(waiting.request);
        wake_all(waiting.header->answered_request);
        if (module != nullptr && !holds_program_back) publish(*module);
        return true;
    });
}

void ModuleCatalog::publish(const LoadedModule& module) {
    channel::Control& control = channel_.control();
    const uint32_t count = control.known_module_count.load();
    const trace::ModuleId id = module.description.id;
    if (count == channel::kMaxKnownModules || !module.file || module.file->dynamic_address() > UINT32_MAX ||
        std::ranges::count(std::span(control.known_modules, count), id, &channel::KnownModule::module) > 0)
        return;
    const binary::FileIdentity& file = module.file->identity();
    control.known_modules[count] = {file.device,
                                    file.inode,
                                    file.size,
                                    file.modified_ns,
                                    file.changed_ns,
                                    static_cast<uint32_t>(module.file->dynamic_address()),
                                    id,
                                    module.image_page,
                                    module.image_pages};
    control.known_module_count.store(count + 1, std::memory_order_release);
}

void ModuleCatalog::forget(const channel::ThreadHeader& requester) {
    std::erase_if(requests_, [&](Request waiting) { return waiting.header == &requester; });
}

std::vector<Filter> ModuleCatalog::unmatched_filters() const {
    std::vector<Filter> filters = all_filters(selection_);
    std::erase_if(filters, [this](const Filter& filter) { return matched_.contains(filter); });
    return filters;
}

}  // namespace luge::recorder

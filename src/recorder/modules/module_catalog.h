// Answers a program's question "how do I patch this module?", planning each file once, in the background.
#pragma once

#include <functional>
#include <future>
#include <list>
#include <map>
#include <memory>
#include <set>
#include <thread>

#include "recorder/base/channel_file.h"
#include "recorder/base/gaps.h"
#include "recorder/base/journal.h"
#include "recorder/modules/function_table.h"
#include "recorder/modules/module_image.h"
#include "recorder/modules/selection.h"

namespace luge::recorder {

class ModuleCatalog {
public:
    ModuleCatalog(Selection selection, ChannelFile& channel, FunctionTable& functions,
                  trace::FileWriter& writer, Gaps& gaps, Journal& journal)
        : selection_(std::move(selection)),
          channel_(channel),
          functions_(functions),
          writer_(writer),
          gaps_(gaps),
          journal_(journal) {}

    // Returns the module's id, or nothing if the file cannot be used. `readable` is where Luge finds the file
    // that the program knows as `path`.
    std::optional<trace::ModuleId> request(const std::filesystem::path& path,
                                           const std::filesystem::path& readable,
                                           const channel::ModuleLoad& load, channel::ThreadHeader& requester);
    // Like request(), with no thread to answer. Returns null if the file cannot be used.
    const LoadedModule* add(const std::filesystem::path& path, const std::filesystem::path& readable,
                            const channel::ModuleLoad& load);
    // Finishes the modules whose plans have become ready, or waits for all.
    void finish_planned(bool waits = false);
    bool is_planning() const { return !planning_.empty(); }
    // Called at most once, with the module being planned, when planning starts to look like a hang.
    void on_long_planning(std::function<void(const std::string&)> notice) { notice_ = std::move(notice); }
    // Answers the threads whose modules are finished. `holds_program_back` withholds the answer about the
    // loader, which is among the last modules that a program asks for before it runs any code.
    void answer_waiting(bool holds_program_back);
    // Drops the request of a thread that has ended.
    void forget(const channel::ThreadHeader& requester);

    // The id for a file that turns up in samples, whether or not a program has reported it or ever will.
    trace::ModuleId add_sampled(const binary::ElfFile& file, const std::filesystem::path& path);
    const std::vector<trace::Module>& descriptions() const { return descriptions_; }
    std::vector<Filter> unmatched_filters() const;

private:
    struct Prepared {
        ModuleChoice choice;
        patch::ReadyPlan plan;
        std::vector<channel::FrameStepRow> frame_steps;
    };
    struct Request {
        channel::ThreadHeader* header;
        uint32_t request;
        const LoadedModule* module;
    };
    struct Planning {
        LoadedModule* module;
        std::future<Prepared> prepared;
        std::jthread planner;
    };

    LoadedModule& open(const std::filesystem::path& path, binary::ElfFile file,
                       const channel::ModuleLoad& load);
    ModuleChoice choose(const LoadedModule& module, bool is_loaded_internally);
    Prepared prepare(const LoadedModule& module, ModuleChoice choice) const;
    void give_notice_if_due(const LoadedModule& current);
    void finish(LoadedModule& module, const Prepared& prepared);
    void report_missing_hooks(const LoadedModule& module, const Prepared& prepared);
    void report_calls(const LoadedModule& module, const ModuleChoice& choice);
    std::optional<uint32_t> add_shape(const Signature& signature);
    std::optional<channel::Fetches> add_fetches(std::span<const channel::Fetch> fetches);
    std::map<uint32_t, CapturingProbes> capture_calls(const LoadedModule& module);
    void publish(const LoadedModule& module);
    void describe(const trace::Module& description);

    const Selection selection_;
    ChannelFile& channel_;
    FunctionTable& functions_;
    trace::FileWriter& writer_;
    Gaps& gaps_;
    Journal& journal_;
    std::map<binary::FileIdentity, std::unique_ptr<LoadedModule>> modules_;
    std::map<binary::FileIdentity, trace::ModuleId> ids_;
    std::set<std::filesystem::path> unusable_;
    std::vector<trace::Module> descriptions_;
    std::set<Filter> matched_;
    // For each library that some module needs: whether all modules that need it have an adapter, or are
    // internal to one that has.
    std::map<std::string, bool> is_needed_internally_;
    uint32_t shape_count_ = channel::kContendedShapes;
    uint32_t fetch_count_ = 0;
    std::vector<Request> requests_;
    std::list<Planning> planning_;
    std::function<void(const std::string&)> notice_;
    // A program asks for its modules one by one, so the times of short plans add up unless there is a pause
    // between them.
    std::chrono::steady_clock::time_point last_planning_check_;
    std::chrono::nanoseconds time_planning_{};
};

// Reads a Journal::Topic::kModule entry. Throws an Error.
void unpack_functions(const std::string& entry, LoadedModule& module);

}  // namespace luge::recorder

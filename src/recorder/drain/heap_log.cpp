#include "recorder/drain/heap_log.h"

#include "recorder/processes/traced_process.h"

namespace luge::recorder {

uint64_t HeapLog::key_of(const trace::Site& site) {
    return (site.module ? uint64_t{*site.module} + 2 : 1) << 32 | site.address;
}

void HeapLog::start(uint32_t interval) {
    paths_.interval = interval;
    write_paths(true);
}

void HeapLog::restore(const File& file, const trace::FileIndex& index) {
    paths_.read(file, index.blocks);
    defined_ = paths_.extent();
    named_sites_ = defined_.named_sites;
    for (trace::SiteId id = 1; id < paths_.sites.size(); id++)
        *site_ids_.insert(key_of(paths_.sites[id])).first = id;
    for (trace::PathId id = 1; id < paths_.paths.size(); id++)
        if (const trace::HeapPath path = paths_.paths[id]; path.site != 0)
            *path_ids_.insert(uint64_t{path.parent} << 32 | path.site).first = id;
}

trace::SiteId HeapLog::id_of(trace::Site site) {
    const auto [id, is_new] = site_ids_.insert(key_of(site));
    if (is_new) {
        *id = paths_.sites.size();
        paths_.sites.push_back(std::move(site));
    }
    return *id;
}

trace::PathId HeapLog::stored_child(trace::PathId parent, trace::SiteId site) {
    const auto [id, is_new] = path_ids_.insert(uint64_t{parent} << 32 | site);
    if (is_new) {
        *id = paths_.paths.size();
        paths_.paths.push_back({parent, site});
    }
    return *id;
}

trace::PathId HeapLog::child(trace::PathId parent, channel::CallSite call) {
    const bool has_module = call.module < kAllocator.module;
    std::scoped_lock lock(mutex_);
    const trace::SiteId inner = call.module == kAllocator.module
                                    ? 0
                                    : id_of({has_module ? std::optional(call.module) : std::nullopt,
                                             has_module ? call.address : call.module});
    const trace::SiteId outer = parent < paths_.paths.size() ? paths_.paths[parent].site : 0;
    const auto [missing, is_new] = missing_between_.try_emplace(uint64_t{outer} << 32 | inner);
    if (is_new) {
        for (trace::Site& site :
             names_.missing_between(paths_.sites[outer], inner != 0 ? &paths_.sites[inner] : nullptr))
            missing->second.push_back(id_of(std::move(site)));
    }
    for (trace::SiteId site : missing->second) parent = stored_child(parent, site);
    return inner != 0 ? stored_child(parent, inner) : parent;
}

void HeapLog::write_paths(bool is_settling) {
    const trace::HeapPaths::Extent now{paths_.paths.size(), paths_.sites.size(), named_sites_,
                                       paths_.files.size()};
    if (now == defined_ && !is_settling) return;
    std::string block;
    paths_.append(block, std::exchange(defined_, now), now);
    context_.writer.write_blocks(block);
}

void HeapLog::write(const std::shared_ptr<TracedProcess>& process, const trace::BlockHeader& header,
                    std::span<const trace::HeapEvent> events) {
    std::string block;
    trace::append_heap_events(block, header, events);
    std::scoped_lock lock(mutex_);
    write_paths(false);
    context_.writer.write_blocks(block);
    unsettled_bytes_ += block.size();
    if (context_.salvaging) return;
    trace::HeapReplay::Source& source = written_.emplace_back();
    std::memcpy(&source.header, block.data(), sizeof header);
    source.payload = std::make_shared<const std::string>(block, sizeof header);
    processes_.try_emplace(process->description.id, process);
}

void HeapLog::settle(trace::Nanos time) {
    for (; named_sites_ < paths_.sites.size(); named_sites_++)
        names_.name(paths_.sites[named_sites_], paths_.files);
    paths_.settled = time;
    write_paths(true);
    unsettled_bytes_ = 0;
}

HeapLog::Written HeapLog::take_written() {
    Written taken{std::exchange(written_, {})};
    std::erase_if(processes_, [&](const auto& entry) {
        const TracedProcess& process = *entry.second;
        const bool has_ended = process.has_status && process.live_threads == 0;
        if (has_ended) taken.ended.push_back(process.description);
        return has_ended;
    });
    return taken;
}

}  // namespace luge::recorder

#include "recorder/played_recording.h"

#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "support/error.h"
#include "trace/block_reader.h"

namespace luge::recorder {
namespace {

using channel::MessageType;
using channel::Record;
using trace::Nanos;

constexpr uint32_t kFunctions = 8;
constexpr uint32_t kFunctionSize = 0x100;
constexpr uint32_t kProcessKey = 1;

File file_for_buffer() {
    File file(memfd_create("buffer", MFD_CLOEXEC));
    if (ftruncate(file.descriptor(), channel::buffer_size(channel::kSegmentCount)) != 0)
        throw Error("no room for a buffer");
    return file;
}

}  // namespace

PlayedThread::PlayedThread()
    : file_(file_for_buffer()), buffer_(file_, {}, channel::kSegmentCount, MAP_SHARED) {}

void PlayedThread::write(Record record) {
    std::memcpy(buffer_.head() + channel::segment_base(0) + offset_, &record, sizeof record);
    offset_ += sizeof record;
    buffer_.header().position.store({static_cast<uint16_t>(offset_), 1, 0});
}

void PlayedThread::probe(channel::Probe kind, uint64_t stack, Nanos time, uint32_t payload) {
    write(Record::make(static_cast<unsigned>(kind), stack, time, payload));
}

void PlayedThread::use_label(uint32_t label, channel::LabelUse use, Nanos time) {
    write(Record::make(channel::kLabelUse, 0, time, channel::label_payload(label, use)));
}

void PlayedThread::send(MessageType type, Nanos time, std::string_view bytes) {
    write(Record::make(channel::kMessage, 0, time, channel::message_payload(type, bytes.size())));
    for (size_t at = 0; at < bytes.size(); at += sizeof(Record)) {
        Record part{};
        bytes.copy(reinterpret_cast<char*>(&part), sizeof part, at);
        write(part);
    }
}

void PlayedThread::define_phase(uint32_t label, std::string_view text, Nanos time) {
    send(MessageType::kLabel, time, channel::LabelDefinition{label, 0, channel::LabelSort::kPhase, 0}, text);
}

PlayedRecording::PlayedRecording()
    : channel_(folder_.path(), {}),
      journal_(folder_.path() / "journal"),
      module_(trace::Module{.name = "app"}),
      collector_(scratch_.file(), channel_, journal_) {
    for (uint32_t function = 0; function < kFunctions; function++) {
        patch::PlannedFunction& planned = module_.functions.emplace_back();
        planned.address = (function + 1) * kFunctionSize;
        planned.size = kFunctionSize;
        planned.demote.count = planned.remove.count = 1;
    }
    collector_.context().functions.add(module_);
    collector_.processes().add_first(getpid(), {"app"}, 0);
}

PlayedThread& PlayedRecording::start_thread(int tid, Nanos time, uint64_t fork_token) {
    PlayedThread& thread = threads_.emplace_back();
    if (threads_.size() == 1)
        thread.send(MessageType::kProcessStart, time,
                    channel::ProcessStart{kProcessKey, 0, getpid(), getppid(), 0}, "");
    thread.send(
        MessageType::kThreadStart, time,
        channel::ThreadStart{kProcessKey, tid, static_cast<uint64_t>(tid), kStackTop, fork_token, "app"}, "");
    collector_.add_thread(thread.buffer());
    return thread;
}

const trace::Trace& PlayedRecording::finish(Nanos end) {
    run_round(end);
    collector_.finish({}, end);
    return trace_.emplace(scratch_.folder());
}

std::vector<std::string> PlayedRecording::calls() const {
    std::vector<std::string> calls;
    trace::BlockReader reader(*trace_);
    for (const trace::Block& block : trace_->event_blocks) {
        for (const trace::Span& span : reader.spans(block)) {
            const trace::Name& name = trace_->names[span.name];
            calls.push_back(fmt::format(
                "{} {}{} {}-{}", trace_->tracks[block.header.track].tid, std::string(span.depth, '.'),
                name.kind == trace::Kind::kFunction ? fmt::format("f{}", name.address / kFunctionSize - 1)
                                                    : name.text,
                span.start, span.end));
        }
    }
    return calls;
}

std::vector<std::string> PlayedRecording::gaps() const {
    std::vector<std::string> gaps(trace_->gaps.size());
    std::ranges::transform(trace_->gaps, gaps.begin(), &trace::Gap::what);
    return gaps;
}

}  // namespace luge::recorder

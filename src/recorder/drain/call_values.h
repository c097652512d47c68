// Turns the messages of one thread's captured calls into the notes of the trace.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "recorder/calls/signature.h"
#include "recorder/processes/traced_process.h"
#include "trace/arguments.h"

namespace luge::recorder {

class CallValues {
public:
    // Each takes a whole message, and gives nothing or false if it is malformed. describe() remembers a
    // descriptor's path or peer for later calls. A returned note is valid until the next call.
    bool describe(std::string_view message);
    std::optional<std::string_view> arguments(const Signature& signature, const TracedProcess& process,
                                              std::string_view message);
    std::string_view result(const Signature& signature, const TracedProcess& process,
                            std::string_view message);

    void journal_fields(auto& archive) { archive(descriptors_); }

private:
    struct Fetched {
        channel::Fetched head;
        std::string_view bytes;
    };
    struct KnownObject {
        uint64_t address = 0;
        std::string name;
    };

    bool take_fetched(std::string_view rest);
    const Fetched* fetched(uint32_t tag) const;
    void add(const Parameter& parameter, uint64_t word, const TracedProcess& process);
    void add_word(const Parameter& parameter, uint64_t word, const TracedProcess& process);
    void add_text(const std::string& key, const Fetched& text);
    void add_descriptor(int descriptor);
    void add_object(const Parameter& parameter, uint64_t address, const TracedProcess& process);
    void append(std::string_view key, trace::Value value, uint64_t cut_from = 0);

    std::string note_;
    std::vector<Fetched> fetched_;  // of the message that is being read
    // By the descriptor modulo their number: the descriptor itself, and then its arguments.
    std::vector<std::string> descriptors_;
    std::vector<KnownObject> objects_;
};

}  // namespace luge::recorder

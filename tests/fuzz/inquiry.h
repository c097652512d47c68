// The files of a trace and a question about them, in a form that can be mutated. Columns are kept
// uncompressed and checksums are made anew, or next to no mutation would reach a decoder.
#pragma once

#include <filesystem>
#include <functional>
#include <random>
#include <string>
#include <vector>

namespace luge::fuzz {

struct Inquiry {
    uint8_t question = 0;  // modulo their number
    std::vector<std::string> files;

    static Inquiry about(const std::filesystem::path& trace_folder);
    // Packed, it is the question's byte and then the files, each of which starts with the format's magic.
    static Inquiry unpack(std::string_view bytes);
    std::string pack() const;

    // Changes the question, or has `mutate_bytes` change a column, a block's header or a whole file.
    void mutate(std::mt19937& random, const std::function<void(std::string&)>& mutate_bytes);
};

}  // namespace luge::fuzz

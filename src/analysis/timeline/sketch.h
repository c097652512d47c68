// A time range of the timeline, thinned to what can be seen at one scale.
//
// Time is cut into cells of 2^shift ns, counted from 0. Of the pieces that start in one cell, a row keeps the
// longest; of a counter's values, the least, the greatest and the last. Since the cells of all scales line
// up, a coarse sketch made from fine ones is the same as one made from the events.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "analysis/timeline/lane.h"
#include "trace/block_reader.h"

namespace luge::analysis::timeline {

// The most rows of one lane. Each row takes time and memory at every scale, and no one scrolls further.
constexpr uint32_t kMostRows = 50'000;

// A time during which a call is on a running stack, at one depth. Most calls are one piece.
struct Piece {
    Nanos from = 0;
    Nanos to = 0;
    NameId name = 0;
    bool continues = false;  // the call began earlier
    bool goes_on = false;    // it ends later

    bool operator==(const Piece&) const = default;
};

struct Reading {
    Nanos time = 0;
    double value = 0;

    bool operator==(const Reading&) const = default;
};

// Takes pieces or readings, in order of time.
class Row {
public:
    void add(const Piece& piece, unsigned shift) {
        if (pieces.empty()) return pieces.push_back(piece);
        Piece& last = pieces.back();
        if (piece.continues && last.goes_on && last.to == piece.from && last.name == piece.name) {
            last.to = piece.to;
            last.goes_on = piece.goes_on;
            return;
        }
        // The last piece is only judged now, since it might have grown. One that continues an earlier
        // sketch's may still do so.
        if (pieces.size() <= size_t{1} + pieces[0].continues) return pieces.push_back(piece);
        Piece& rival = pieces.end()[-2];
        if (rival.from >> shift != last.from >> shift) return pieces.push_back(piece);
        if (last.to - last.from > rival.to - rival.from) rival = last;
        last = piece;
    }
    void add(const Reading& reading, unsigned shift);

    std::vector<Piece> pieces;
    std::vector<Reading> readings;
};

struct Scale {
    unsigned shift = 0;
    // What lies outside this time range is left out, except for a counter's last value before it.
    Nanos from = INT64_MIN;
    Nanos to = INT64_MAX;
    const RowChoice* rows = nullptr;  // all, if null
};

class Sketch {
public:
    explicit Sketch(const Scale& scale) : scale_(scale) {}

    // The blocks and encoded sketches of one Sketch must be of one track, and come in order of time.
    void add_block(const trace::Trace& trace, const trace::BlockReader& reader,
                   std::span<const trace::Span> spans);
    // Throws DamagedBlock.
    void add_encoded(std::string_view bytes, const trace::Trace& trace);
    // The parts may be of several tracks. Those of one track must be in order of time.
    void add_all(std::span<const Sketch> parts);

    std::string encode() const;
    const std::map<RowId, Row>& rows() const { return rows_; }

private:
    // Null if the scale does not ask for this row.
    Row* find_row(RowId id);
    void add_reading(Row& row, Reading reading) const;
    bool shows(const Piece& piece) const { return piece.to >= scale_.from && piece.from <= scale_.to; }

    Scale scale_;
    std::map<RowId, Row> rows_;
};

}  // namespace luge::analysis::timeline

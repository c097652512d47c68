#include "trace/window_choice.h"

#include <algorithm>
#include <numeric>
#include <queue>
#include <tuple>

namespace luge::trace {
namespace {

// The number of pieces up to the last that reaches that time.
size_t pieces_since(const History& history, Nanos time) {
    auto last = std::find_if(history.pieces.rbegin(), history.pieces.rend(),
                             [&](const History::Piece& piece) { return piece.to >= time; });
    return history.pieces.rend() - last;
}

uint64_t bytes_of_first(const History& history, size_t pieces) {
    uint64_t bytes = 0;
    for (const History::Piece& piece : std::span(history.pieces).first(pieces)) bytes += piece.bytes;
    return bytes;
}

class Sharing {
public:
    Sharing(std::span<const History> histories, uint64_t budget)
        : histories_(histories), budget_(budget), kept_(histories.size()) {}

    std::vector<Kept> choose() {
        for (size_t index = 0; index < histories_.size(); index++) keep_wanted_call(index);
        admit_newest_first();
        fill_evenly();
        return std::move(kept_);
    }

private:
    // The bytes that it takes to keep that many pieces, beyond what is kept already.
    uint64_t cost(size_t index, size_t pieces) const {
        const History& history = histories_[index];
        uint64_t bytes = kept_[index] ? 0 : history.description_bytes;
        for (size_t piece = kept_[index].value_or(0); piece < pieces; piece++)
            bytes += history.pieces[piece].bytes;
        return bytes;
    }

    void keep(size_t index, size_t pieces) {
        used_ += cost(index, pieces);
        kept_[index] = std::max(kept_[index].value_or(0), pieces);
    }

    void keep_wanted_call(size_t index) {
        const History& history = histories_[index];
        if (!history.wanted) return;
        size_t pieces = pieces_since(history, history.wanted->end);
        keep(index, pieces);
        const size_t whole_call = pieces_since(history, history.wanted->start);
        while (++pieces <= whole_call && used_ + cost(index, pieces) <= budget_ / 4 * 3) keep(index, pieces);
    }

    // Equal shares among a million threads that have ended would hold nothing. So ended tracks are kept,
    // the latest first, only while half the budget is left for sharing or nobody needs it.
    void admit_newest_first() {
        std::vector<size_t> order(histories_.size());
        std::iota(order.begin(), order.end(), 0);
        std::ranges::sort(order, std::greater(), [&](size_t index) {
            return std::tuple(histories_[index].live, histories_[index].alive_until, index);
        });
        for (size_t index : order) {
            if (histories_[index].live) keep(index, 0);
        }
        uint64_t demand = 0;
        for (size_t index : order) {
            const History& history = histories_[index];
            const size_t first = std::min<size_t>(history.pieces.size(), 1);
            demand += history.description_bytes + bytes_of_first(history, history.pieces.size());
            const uint64_t room = history.live || demand <= budget_ ? budget_ : budget_ / 2;
            if (used_ + cost(index, first) <= room) keep(index, first);
        }
    }

    // The next piece goes to the track that will have least with it.
    void fill_evenly() {
        using Claim = std::pair<uint64_t, size_t>;
        std::priority_queue<Claim, std::vector<Claim>, std::greater<>> claims;
        auto claim = [&](size_t index, size_t pieces, uint64_t bytes) {
            if (pieces < histories_[index].pieces.size())
                claims.emplace(bytes + histories_[index].pieces[pieces].bytes, index);
        };
        for (size_t index = 0; index < histories_.size(); index++) {
            if (const Kept kept = kept_[index]) claim(index, *kept, bytes_of_first(histories_[index], *kept));
        }
        while (!claims.empty()) {
            const auto [bytes, index] = claims.top();
            claims.pop();
            const size_t pieces = kept_[index].value_or(0) + 1;
            if (used_ + cost(index, pieces) > budget_) continue;
            keep(index, pieces);
            claim(index, pieces, bytes);
        }
    }

    std::span<const History> histories_;
    uint64_t budget_;
    uint64_t used_ = 0;
    std::vector<Kept> kept_;
};

}  // namespace

std::vector<Kept> choose_by_size(std::span<const History> histories, uint64_t budget) {
    return Sharing(histories, budget).choose();
}

std::vector<Kept> choose_by_time(std::span<const History> histories, Nanos cutoff) {
    std::vector<Kept> kept;
    for (const History& history : histories) {
        const Nanos since = history.wanted ? std::min(cutoff, history.wanted->start) : cutoff;
        if (history.live || history.alive_until >= since)
            kept.emplace_back(std::max(history.latest_events, pieces_since(history, since)));
        else
            kept.emplace_back();
    }
    return kept;
}

}  // namespace luge::trace

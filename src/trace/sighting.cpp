#include "trace/sighting.h"

#include "trace/trace.h"
#include "trace/varint.h"

namespace luge::trace {

std::optional<Sighting> read_sighting(std::string_view note, const TraceFile& file) try {
    VarintReader reader(note);
    Sighting sighting;
    sighting.what = static_cast<Sighting::What>(reader.read(static_cast<uint8_t>(Sighting::What::kCaller)));
    sighting.delay = static_cast<Nanos>(reader.read(kMaxTime));
    sighting.length = static_cast<Nanos>(reader.read(kMaxTime));
    do {
        const NameId name = file.name(reader.read());
        sighting.counts.push_back({name, reader.read()});
    } while (reader.remaining() > 0);
    return sighting;
} catch (const DamagedBlock&) {
    return std::nullopt;
}

}  // namespace luge::trace

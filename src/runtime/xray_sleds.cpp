#include "runtime/xray_sleds.h"

#include "runtime/bytes.h"
#include "runtime/system.h"

namespace luge::runtime {
namespace {

uint8_t* original_of(const Module& module, const channel::MovedSled& sled) {
    return reinterpret_cast<uint8_t*>(module.bias + sled.address);
}

uint8_t* copy_of(const Module& module, const channel::MovedSled& sled) {
    return module.stubs.load() + sled.stub_offset;
}

bool point_map_at(const Module& module, decltype(&copy_of) place_of) {
    const channel::Image& image = *module.image;
    if (image.moved_sleds.count == 0) return true;
    const channel::CodeSegment& map = image.sled_map;
    auto protect = [&](int extra) {
        return sys(SYS_mprotect, module.bias + map.address, map.size, map.protection | extra) == 0;
    };
    if (map.size == 0 || !protect(PROT_WRITE)) return false;
    for (const channel::MovedSled& sled : image.view(image.moved_sleds)) {
        auto* entry = reinterpret_cast<uint8_t*>(module.bias + sled.entry);
        store(entry, int64_t{place_of(module, sled) - entry});
    }
    // A map in the segment of the code is closed with that, by the CodeEdit.
    if ((map.protection & PROT_EXEC) == 0) protect(0);
    return true;
}

}  // namespace

bool move_sleds(const Module& module) { return point_map_at(module, copy_of); }

void move_sleds_back(Module& module) {
    for (const channel::MovedSled& sled : module.image->view(module.image->moved_sleds)) {
        if (equal_bytes(original_of(module, sled), copy_of(module, sled), sled.size)) continue;
        copy_bytes(original_of(module, sled), copy_of(module, sled), sled.size);
        module.keeps_stubs = true;  // a thread in one of XRay's handlers may yet return to the copy
    }
    point_map_at(module, original_of);
}

}  // namespace luge::runtime

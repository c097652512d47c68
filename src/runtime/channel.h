// The program's end of the channel.
#pragma once

#include "channel/layout.h"

namespace luge::runtime {

extern const channel::Control* control;
extern channel::Lobby* lobby;

bool open_channel(const char* path);
// Maps more of the file, which needs no descriptor. Returns null if that fails.
uint8_t* map_channel(uint32_t page, size_t size, int protection);
// Makes sure that the pages exist, since touching one on a full file system would raise SIGBUS.
bool reserve_channel(uint8_t* start, size_t size);

bool recorder_is_alive();
void wake_recorder();
uint64_t read_clock();

}  // namespace luge::runtime

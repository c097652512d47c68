// Writes the calls in Arrow's columnar layout, for bindings/python/arrow.c to hand on as they are.
//
// A message is the number of rows, the number of buffers and the size of each, as 64-bit words; and then the
// buffers, each padded to whole words. The first message has four buffers for each column: its name, its
// Arrow format, and its dictionary's offsets and bytes if it has one. The others have three: validity, values
// and the bytes of text. A message without buffers ends the stream.
#pragma once

#include "analysis/selection.h"

namespace luge::formats {

// The selection must know ends everywhere.
void write_call_columns(const analysis::Selection& selection, const File& output);

}  // namespace luge::formats

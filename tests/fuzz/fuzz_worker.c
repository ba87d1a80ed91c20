/*
 * The bytes that a worker sends during a run. The first says whether it is a session's, and how they arrive.
 */
#include "tests/fuzz/rig.h"

#include <sys/param.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct slice rest = {(const char *)data, size};
    uint8_t mode = 0;
    slice_read(&rest, &mode, sizeof mode);
    size_t piece_size = mode > 1 ? MAX(mode / 2U, size / 32) : size;
    rig_start();
    rig_begin(mode & 1);
    for (struct slice piece; rest.size > 0 && slice_take(&rest, MIN(piece_size, rest.size), &piece);)
        rig_say(piece);
    rig_end();
    return 0;
}

/* A runtime's first channel to the host, on which runs arrive. If the device fails, the process ends. */
#pragma once

#include "base/slice.h"
#include "vmm/abi.h"

#define CHANNEL_MAX_PARTS 3

/* Returns its descriptor. */
int channel_open(void);

void channel_send(uint16_t type, uint32_t id, const struct slice *parts, size_t count);

/*
 * Waits up to `timeout_ms`, or for ever if that is negative. The caller frees a payload, which has a NUL
 * after it.
 */
bool channel_receive(int timeout_ms, struct abi_frame *header, char **payload);

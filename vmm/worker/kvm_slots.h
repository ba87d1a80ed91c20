/*
 * KVM's view of guest memory. The snapshot's slots log writes. Each grant above it gets an unlogged slot,
 * which can use huge pages. No slot is ever deleted, since that would make KVM forget every warm page.
 */
#pragma once

#include "vmm/abi.h"

#include <stdbool.h>

void slots_prepare(int vm, bool log_snapshot);

/* Makes sure that slots cover the area up to `end`. */
void slots_cover(enum abi_area area, uint64_t end);
void slots_add_image(uint64_t size);

/* Where the logged part of an area ends. */
uint64_t slots_logged_end(enum abi_area area);

/* Logs writes to all that has been granted, from now on. */
void slots_log_granted(void);

/* Undoes that. What the log held is lost. */
void slots_unlog_granted(void);

/* Says whether the page had changed. Unless it `must_tell`, it may say no without looking. */
typedef bool slots_settle(uint64_t address, bool must_tell);

/*
 * Passes each page in the log to `settle`. Pages that runs keep writing stay in the log, and so stay
 * writable. The others are protected again.
 */
void slots_sweep(slots_settle *settle);

/*
 * After a rewind: if many pages are cold, makes them the snapshot's own again. Returns the bytes that are
 * not.
 */
uint64_t slots_trim(void);

/* How many pages the last sweep left in the log. */
size_t slots_hot_pages(void);

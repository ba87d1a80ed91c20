/*
 * The guest's memory, as the worker maps it: the snapshot, copy-on-write, and above it what a run was
 * granted.
 */
#pragma once

#include "vmm/abi.h"

#include <stdbool.h>

/* Grants come in these steps, counted from the end of the snapshot. */
#define SPACE_GRANT_STEP (UINT64_C(32) << 20)

struct area {
    uint64_t base, limit;
    uint64_t snapshot_end;
    uint64_t granted_end;
};

extern struct area space_areas[ABI_AREAS];

/* From the worker's own copy of the kernel, never from guest memory. */
extern const struct abi_kernel_header *const space_kernel;

/* With `snapshot_ends` NULL there is no snapshot yet: the kernel is loaded, to boot. */
void space_prepare(const uint64_t *snapshot_ends);

/* For an address that the worker chose or checked. */
uint8_t *space_pointer(uint64_t address);
struct abi_mailbox *space_mailbox(void);
uint64_t space_image_size(void);

bool space_is_stack_guard(uint64_t address);
bool space_is_mailbox(uint64_t address);

/* Calls `visit` for each part of the range that is not a stack's guard. */
void space_visit(enum abi_area area, uint64_t start, uint64_t end,
                 void (*visit)(enum abi_area area, uint64_t start, uint64_t end));

/* False if the heaps would then span more than `most` bytes, or `end` is beyond the area. */
bool space_grow(enum abi_area area, uint64_t end, uint64_t most);
uint64_t space_granted_size(void);

/* The area whose granted part holds these whole pages, with no guard among them. Else ABI_AREAS. */
enum abi_area space_find_granted(uint64_t address, uint64_t size);

/* Takes back every grant. */
void space_revoke(void);

/* These change the worker's own mappings. */
void space_map_zeros(enum abi_area area, uint64_t start, uint64_t end);
void space_map_file(int fd, uint64_t start, uint64_t end);

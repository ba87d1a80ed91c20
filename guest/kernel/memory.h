/*
 * The address space. Page tables are flat and never change, so mapping is allocation, every mapped page is
 * readable, writable and executable, and a page costs the host nothing until it is touched.
 * These take and return what the system calls do, for anonymous memory: an address, 0 or a negative errno.
 */
#pragma once

#include "guest/kernel/lib.h"
#include "vmm/abi.h"

long memory_map(uint64_t address, size_t size, int flags);
long memory_unmap(uint64_t address, size_t size);
long memory_remap(uint64_t address, size_t old_size, size_t new_size, int flags);
long memory_advise(uint64_t address, size_t size, int advice);

/*
 * Readies the pages of an executable that must lie at a fixed, low address. The brk heap begins after them.
 */
bool memory_place_program(uint64_t start, uint64_t end);

/* The top of a new stack with a guard under it, or 0. */
uint64_t memory_new_stack(void);

void memory_prepare(void);
uint64_t memory_used_end(enum abi_area area);

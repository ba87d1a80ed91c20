/*
 * What a ring-0 kernel would own: page tables, descriptor tables and the syscall stub. The guest can write
 * none.
 */
#pragma once

#include <linux/kvm.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Added to a guest virtual address, it gives the physical one, clear of what KVM keeps under 4 GiB. */
#define SYSTEM_PHYSICAL_OFFSET UINT64_C(0x100000000)

struct system_memory {
    uint64_t physical;
    void *bytes;
    size_t size;
};

/* Builds the tables, which need a memory slot of their own. */
struct system_memory system_prepare(void);

/* Adds whole 2 MiB pages to the page tables. Entries never change once present, so no TLB needs a flush. */
void system_map(uint64_t start, uint64_t end, bool writable);

/* Makes `registers` those of 64-bit ring 3. */
void system_fill_registers(struct kvm_sregs *registers);

enum {
    SYSTEM_MSRS = 3
};
void system_fill_msrs(struct kvm_msr_entry *entries);

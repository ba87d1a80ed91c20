#include "vmm/worker/kvm_slots.h"

#include "vmm/worker/channel.h"
#include "vmm/worker/kvm_system.h"
#include "vmm/worker/space.h"

#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

/*
 * Leases are counted in runs. Restoring a hot page costs about a thirtieth of the fault that makes it
 * writable again, so a page that has been needed twice is worth keeping hot for about that many. That fault
 * costs four times as much if it must also copy the page, so pages that go cold are kept too, while there are
 * few.
 */
enum {
    FIRST_LEASE = 4,
    LEASE = 32,
    LAST_CHANCES = 8, /* the end of a lease, in which a change renews it */
    DOUBLINGS_MOST = 6,
    FIRST_PAGES_MOST = 2048,
    COLD_PAGES_MOST = 4096,
    WORD_BITS = 64
};

struct heat {
    uint16_t lease;     /* runs left; 0 when out of the log */
    uint16_t cooled_at; /* the sweep that took it out, or 0 */
    uint8_t doublings;
    bool copied; /* from the snapshot, and not given back since */
};

struct slot {
    struct slot *next;
    uint32_t id;
    uint64_t start, end;
    uint64_t *log; /* NULL unless logged */
    struct heat *heat;
};

static int vm_fd;
static uint32_t slot_count;
static struct slot *slots[ABI_AREAS]; /* each list runs upwards */
static uint64_t covered_end[ABI_AREAS];
static uint16_t sweep = 1;
static size_t hot_pages, copied_pages;

static void *allocate(size_t count, size_t size)
{
    void *block = calloc(count, size);
    if (!block)
        die("cannot allocate");
    return block;
}

static void set_region(uint32_t id, uint32_t flags, uint64_t physical, void *bytes, size_t size)
{
    struct kvm_userspace_memory_region region = {id, flags, physical, size, (uintptr_t)bytes};
    if (ioctl(vm_fd, KVM_SET_USER_MEMORY_REGION, &region) != 0)
        die("KVM_SET_USER_MEMORY_REGION");
}

static size_t pages_in(const struct slot *slot)
{
    return (slot->end - slot->start) / ABI_PAGE;
}

static void set_slot(struct slot *slot, bool logged)
{
    free(slot->log);
    free(slot->heat);
    slot->log = logged ? allocate(pages_in(slot) / WORD_BITS, sizeof *slot->log) : NULL;
    slot->heat = logged ? allocate(pages_in(slot), sizeof *slot->heat) : NULL;
    set_region(slot->id, logged ? KVM_MEM_LOG_DIRTY_PAGES : 0, slot->start + SYSTEM_PHYSICAL_OFFSET,
               space_pointer(slot->start), slot->end - slot->start);
}

static void add_slot(enum abi_area area, uint64_t end, bool logged)
{
    struct slot **last = &slots[area];
    while (*last)
        last = &(*last)->next;
    *last = allocate(1, sizeof **last);
    **last = (struct slot){.id = slot_count++, .start = covered_end[area], .end = end};
    set_slot(*last, logged);
    system_map(covered_end[area], end, true);
    covered_end[area] = end;
}

void slots_prepare(int vm, bool log_snapshot)
{
    vm_fd = vm;
    struct kvm_enable_cap manual = {.cap = KVM_CAP_MANUAL_DIRTY_LOG_PROTECT2,
                                    .args = {KVM_DIRTY_LOG_MANUAL_PROTECT_ENABLE}};
    if (ioctl(vm, KVM_ENABLE_CAP, &manual) != 0)
        die("KVM_CAP_MANUAL_DIRTY_LOG_PROTECT2");
    struct system_memory system = system_prepare();
    set_region(slot_count++, 0, system.physical, system.bytes, system.size);
    for (enum abi_area area = 0; area < ABI_AREAS; area++) {
        covered_end[area] = space_areas[area].base;
        if (space_areas[area].snapshot_end > covered_end[area])
            add_slot(area, space_areas[area].snapshot_end, log_snapshot);
    }
}

void slots_cover(enum abi_area area, uint64_t end)
{
    while (covered_end[area] < end)
        add_slot(area, covered_end[area] + SPACE_GRANT_STEP, false);
}

void slots_add_image(uint64_t size)
{
    size = (size + ABI_PAGE - 1) / ABI_PAGE * ABI_PAGE;
    set_region(slot_count++, KVM_MEM_READONLY, ABI_IMAGE_BASE + SYSTEM_PHYSICAL_OFFSET,
               space_pointer(ABI_IMAGE_BASE), size);
    system_map(ABI_IMAGE_BASE, ABI_IMAGE_BASE + size, false);
}

uint64_t slots_logged_end(enum abi_area area)
{
    uint64_t end = space_areas[area].base;
    for (const struct slot *slot = slots[area]; slot && slot->log; slot = slot->next)
        end = slot->end;
    return end;
}

void slots_log_granted(void)
{
    for (enum abi_area area = 0; area < ABI_AREAS; area++) {
        for (struct slot *slot = slots[area]; slot && slot->start < space_areas[area].granted_end;
             slot = slot->next) {
            if (!slot->log)
                set_slot(slot, true);
        }
    }
}

void slots_unlog_granted(void)
{
    for (enum abi_area area = 0; area < ABI_AREA_STACKS; area++) {
        for (struct slot *slot = slots[area]; slot; slot = slot->next) {
            if (slot->log && slot->start >= space_areas[area].snapshot_end)
                set_slot(slot, false);
        }
    }
}

/*
 * Says whether the page stays hot. A page that is written and then put back, as counts are, looks unchanged.
 */
static bool renew(struct heat *heat, bool changed, size_t *first_timers)
{
    if (heat->lease) {
        heat->lease = changed && heat->lease < LEASE ? LEASE : heat->lease - 1;
    } else {
        uint16_t absence = (uint16_t)(sweep - heat->cooled_at);
        bool missed = heat->cooled_at && absence <= LEASE;
        bool missed_at_once = missed && absence <= 2 && !changed;
        heat->doublings = !missed_at_once ? 0 : heat->doublings + (heat->doublings < DOUBLINGS_MOST);
        heat->lease = missed                                ? LEASE << heat->doublings
                      : ++*first_timers <= FIRST_PAGES_MOST ? FIRST_LEASE
                                                            : 0;
    }
    if (!heat->lease)
        heat->cooled_at = sweep;
    return heat->lease;
}

static void sweep_slot(const struct slot *slot, slots_settle *settle, size_t *first_timers)
{
    if (ioctl(vm_fd, KVM_GET_DIRTY_LOG,
              &(struct kvm_dirty_log){.slot = slot->id, .dirty_bitmap = slot->log}) != 0)
        die("KVM_GET_DIRTY_LOG");
    uint64_t any_cold = 0;
    for (size_t word = 0; word < pages_in(slot) / WORD_BITS; word++) {
        for (uint64_t bits = slot->log[word]; bits; bits &= bits - 1) {
            size_t page = word * WORD_BITS + (size_t)__builtin_ctzll(bits);
            struct heat *heat = &slot->heat[page];
            copied_pages += !heat->copied;
            heat->copied = true;
            bool changed = settle(slot->start + page * ABI_PAGE, heat->lease <= LAST_CHANCES);
            if (renew(heat, changed, first_timers)) {
                slot->log[word] &= ~(bits & -bits);
                hot_pages++;
            }
        }
        any_cold |= slot->log[word];
    }
    struct kvm_clear_dirty_log cold = {
        .slot = slot->id, .num_pages = (uint32_t)pages_in(slot), .dirty_bitmap = slot->log};
    if (any_cold && ioctl(vm_fd, KVM_CLEAR_DIRTY_LOG, &cold) != 0)
        die("KVM_CLEAR_DIRTY_LOG");
}

void slots_sweep(slots_settle *settle)
{
    size_t first_timers = 0;
    hot_pages = 0;
    sweep = sweep == UINT16_MAX ? 1 : sweep + 1;
    for (enum abi_area area = 0; area < ABI_AREAS; area++) {
        for (const struct slot *slot = slots[area]; slot && slot->log; slot = slot->next)
            sweep_slot(slot, settle, &first_timers);
    }
}

static void give_back_cold(const struct slot *slot)
{
    for (size_t first = 0, end; first < pages_in(slot); first = end + 1) {
        for (end = first; end < pages_in(slot) && slot->heat[end].copied && !slot->heat[end].lease; end++)
            slot->heat[end].copied = false;
        copied_pages -= end - first;
        if (first < end)
            madvise(space_pointer(slot->start + first * ABI_PAGE), (end - first) * ABI_PAGE, MADV_DONTNEED);
    }
}

uint64_t slots_trim(void)
{
    if (copied_pages - hot_pages > COLD_PAGES_MOST) {
        for (enum abi_area area = 0; area < ABI_AREAS; area++) {
            for (const struct slot *slot = slots[area]; slot && slot->log; slot = slot->next)
                give_back_cold(slot);
        }
    }
    return copied_pages * ABI_PAGE;
}

size_t slots_hot_pages(void)
{
    return hot_pages;
}

/*
 * All that the guest and the host agree on: the address map, the mailbox, and the messages.
 * Both sides are little-endian x86-64. A guest address is only ever an integer on the host.
 */
#pragma once

/* Guest virtual addresses. Each area grows upwards from its base. */
#define ABI_PAGE 0x1000
#define ABI_HUGE_PAGE 0x200000
#define ABI_PROGRAM_BASE 0x400000 /* the executable, then its brk heap */
#define ABI_PROGRAM_END 0x800000000
#define ABI_SYSTEM_BASE 0x800000000 /* descriptor tables and the syscall stub: never writable */
#define ABI_DOORBELL 0x800002000
#define ABI_RELAY_BELL 0x800002040
#define ABI_KERNEL_BASE 0x840000000 /* the kernel's code and data, the mailbox, then all that mmap gives */
#define ABI_MAILBOX 0x840100000
#define ABI_MAPPINGS_BASE 0x840200000
#define ABI_MAPPINGS_END 0x1840000000
#define ABI_STACKS_BASE 0x1880000000 /* each stack has an unmapped guard under it */
#define ABI_STACK_GUARD 0x200000
#define ABI_STACK_SIZE 0x800000
#define ABI_STACK_COUNT 2048
#define ABI_IMAGE_BASE 0x1e00000000 /* the image's tar file, read-only */
#define ABI_IMAGE_END 0x2400000000

#define ABI_XSAVE_FEATURES 0xe7 /* x87, SSE, AVX and AVX-512 */
#define ABI_INTERRUPTED_RIP (ABI_MAILBOX + 56)

#ifndef __ASSEMBLER__
#include <stddef.h>
#include <stdint.h>

/* ---- Messages ---- */

/*
 * One message travels as one or more frames in a row, each a header and `size` bytes, with no padding.
 * A program in the guest opens /dev/mayfly, which gives it a channel. Each write or writev there is one whole
 * message, header first; the kernel fills in `size` and `channel`. Reads return whole replies in the same
 * form, and one read never spans two. A reply carries the `channel` and `id` of its request.
 */
struct abi_frame {
    uint32_t size;
    uint32_t remaining; /* bytes of this message in later frames */
    uint16_t type;
    uint16_t channel;
    uint32_t id;
};

#define ABI_FRAME_MAX 0x20000     /* the largest `size` */
#define ABI_MESSAGE_MAX 0x8000000 /* the largest whole message */
#define ABI_CHANNEL_KERNEL 0
#define ABI_CHANNEL_RUNTIME 1 /* the first one opened, which receives ABI_RUN */

enum abi_message_type {
    /* From the guest. */
    ABI_STDOUT = 1, /* bytes written to descriptor 1 */
    ABI_STDERR = 2,
    ABI_CRASH_REPORT = 3, /* bytes written to /dev/crash, in the format of Python's faulthandler */
    ABI_TOOL_CALL = 4,    /* the tool's name, NUL, the arguments as a JSON object */
    ABI_FETCH = 5,        /* see abi_net.h */
    ABI_FETCH_CANCEL = 6,
    ABI_MOUNT_REQUEST = 7, /* see abi_files.h */
    ABI_OUTPUT_FILE = 8,
    ABI_OUTPUT_DATA = 9,
    /*
     * Ends the run, or the boot. The write returns when the next run begins, in this VM or in a copy.
     * Empty for a clean end with no result. Else JSON, with every member optional:
     * {"exit_code": 0, "result": {"text", "value"}, "error": {"type", "message", "line", "traceback"},
     *  "denied": true}
     */
    ABI_RESULT = 10,
    ABI_LAST_FROM_GUEST = ABI_RESULT,

    /* To the guest. */
    ABI_BOOT = 32,       /* NUL-terminated strings: argv, an empty one, then the environment */
    ABI_INPUT_FILE = 33, /* see abi_files.h; these three come before ABI_RUN */
    ABI_INPUT_DATA = 34,
    ABI_INPUT_MOUNT = 35,
    /*
     * The code in UTF-8, with `id` as its size. If anything follows, it is JSON, with every member optional:
     * {"tools": {NAME: [its properties' names, in positional order]}, "env": {NAME: VALUE},
     *  "policies": [code_policy objects, all of which must pass], "check_only": true, "session": true}
     */
    ABI_RUN = 36,
    ABI_TOOL_RESULT = 37, /* JSON */
    ABI_TOOL_ERROR = 38,  /* UTF-8 text */
    ABI_FETCH_RESPONSE = 39,
    ABI_FETCH_ERROR = 40,
    ABI_MOUNT_REPLY = 41,
    ABI_LAST_TO_GUEST = ABI_MOUNT_REPLY,
};

/* ---- The mailbox ---- */

enum abi_area {
    ABI_AREA_PROGRAM,
    ABI_AREA_MAPPINGS,
    ABI_AREA_STACKS,
    ABI_AREAS
};

/*
 * The guest fills in `arguments`, then `call`, then writes to ABI_DOORBELL. The host empties the outbox, does
 * the call, and clears `call`.
 *
 * The guest may first write to ABI_RELAY_BELL, which does not stop it. The host may then begin on
 * ABI_CALL_FINISH at once, if `relay_ends_runs`, or complete ABI_CALL_RECEIVE within `relay_patience_ns`.
 */
enum abi_call {
    ABI_CALL_NONE = 0,
    ABI_CALL_SEND,
    ABI_CALL_RECEIVE,   /* (deadline) fills the inbox, waiting until then for a first frame */
    ABI_CALL_GROW,      /* (area, end) moves `granted_end` up to at least `end`, if the limit allows */
    ABI_CALL_DISCARD,   /* (address, size) gives back pages at or above `snapshot_end`, leaving zeros */
    ABI_CALL_MAP_IMAGE, /* sets `image_mapped` */
    ABI_CALL_FINISH,    /* (end of each area's used part) does not return */
    ABI_CALL_EXIT,      /* (exit code, signal) the program is gone */
};

#define ABI_FOREVER UINT64_MAX
#define ABI_TICK_NS 4000000 /* how often the host looks in on a running guest */
#define ABI_BOX_SIZE 0x40000

struct abi_mailbox {
    /* Written by the guest. */
    uint64_t call;
    uint64_t arguments[3];
    uint64_t outbox_used;
    uint64_t interrupt_at_ns; /* when the guest next wants the CPU taken from user code */

    /* Written by the host. */
    uint64_t doorbell_routine; /* called in place of the doorbell, unless 0 */
    uint64_t interrupted_rip;
    uint64_t interrupt_pending;
    uint64_t input_waiting;
    uint64_t inbox_used;
    uint64_t relay_ends_runs;
    uint64_t relay_patience_ns;
    uint64_t relay_listening; /* it needs no bell */
    uint64_t monotonic_ns;    /* leaves out time spent paused */
    uint64_t realtime_offset_ns;
    uint64_t cpu_ns;
    uint64_t tsc_khz;
    uint64_t image_size;
    uint64_t image_mapped;
    uint64_t memory_limit;
    uint64_t memory_peak;
    uint64_t memory_kept; /* whether this run's memory will become a snapshot or a session's state */
    uint64_t snapshot_end[ABI_AREAS];
    uint64_t granted_end[ABI_AREAS];
    uint8_t entropy[32];

    _Alignas(ABI_PAGE) uint8_t outbox[ABI_BOX_SIZE];
    uint8_t inbox[ABI_BOX_SIZE];
};

_Static_assert(ABI_MAILBOX + offsetof(struct abi_mailbox, interrupted_rip) == ABI_INTERRUPTED_RIP, "offset");

/* The first bytes of the kernel's binary, which is loaded at ABI_KERNEL_BASE. */
struct abi_kernel_header {
    uint64_t boot;
    /* Where each run begins. A snapshot is only memory: the kernel keeps its own registers. */
    uint64_t resume;
    uint64_t syscall;        /* entered in ring 3, with the return address in `*syscall_return` */
    uint64_t syscall_return; /* where the stub saves RCX */
    uint64_t interrupt;      /* entered from user code, whose RIP is in `interrupted_rip` */
    uint64_t stray_access;   /* the same, after a touch of memory that was not granted */
    uint64_t exceptions;     /* 32 handlers, 16 bytes apart */
    uint64_t exception_stack;
};
#endif

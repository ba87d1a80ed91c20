#include "guest/kernel/loader.h"

#include "guest/kernel/fs/fs.h"
#include "guest/kernel/memory.h"
#include "guest/kernel/process.h"
#include "guest/kernel/random.h"
#include "guest/kernel/thread.h"
#include "guest/kernel/vdso.h"

#include <linux/auxvec.h>
#include <linux/elf.h>

enum {
    CANNOT_EXECUTE = 126,
    INITIAL_FLAGS = 0x202
};

struct loaded {
    uint64_t bias;
    uint64_t entry;
    uint64_t segments;
    uint64_t segment_count;
    const char *interpreter;
};

static _Noreturn void fail(const char *path, const char *reason)
{
    host_send_stream(ABI_STDERR, path, strlen(path));
    host_send_stream(ABI_STDERR, reason, strlen(reason));
    process_exit(CANNOT_EXECUTE, 0);
}

/* The distance from the file's own addresses to where it now has room. */
static uint64_t make_room(const char *path, const Elf64_Ehdr *header, const Elf64_Phdr *segments)
{
    uint64_t start = UINT64_MAX;
    uint64_t end = 0;
    for (const Elf64_Phdr *segment = segments; segment < segments + header->e_phnum; segment++) {
        if (segment->p_type == PT_LOAD) {
            start = MIN(start, ALIGN_DOWN(segment->p_vaddr, ABI_PAGE));
            end = MAX(end, ALIGN_UP(segment->p_vaddr + segment->p_memsz, ABI_PAGE));
        }
    }
    long address = header->e_type == ET_DYN           ? memory_map(0, end - start, 0)
                   : memory_place_program(start, end) ? (long)start
                                                      : -ENOMEM;
    if (address < 0)
        fail(path, ": no room to load it\n");
    return (uint64_t)address - start;
}

static struct loaded load(const char *path)
{
    size_t size;
    const uint8_t *file = fs_image_file(path, &size);
    if (!file)
        fail(path, ": not in the image\n");
    const Elf64_Ehdr *header = (const void *)file;
    if (size < sizeof *header || memcmp(file, ELFMAG, SELFMAG) != 0 || header->e_machine != EM_X86_64)
        fail(path, ": not an x86-64 program\n");
    const Elf64_Phdr *segments = (const void *)(file + header->e_phoff);
    struct loaded loaded = {.bias = make_room(path, header, segments), .segment_count = header->e_phnum};
    loaded.entry = loaded.bias + header->e_entry;
    for (const Elf64_Phdr *segment = segments; segment < segments + header->e_phnum; segment++) {
        if (segment->p_type == PT_INTERP)
            loaded.interpreter = (const char *)file + segment->p_offset;
        if (segment->p_type != PT_LOAD)
            continue;
        memcpy((void *)(loaded.bias + segment->p_vaddr), file + segment->p_offset, segment->p_filesz);
        if (header->e_phoff - segment->p_offset < segment->p_filesz)
            loaded.segments = loaded.bias + segment->p_vaddr + header->e_phoff - segment->p_offset;
    }
    return loaded;
}

/*
 * The stack that the System V ABI gives a new process: argc, argv, the environment and the auxiliary vector.
 */
static uint64_t build_stack(const struct message *boot_message, const struct loaded *program, uint64_t linker)
{
    size_t size = boot_message->header.size;
    char *strings = memcpy((char *)memory_new_stack() - size, boot_message->payload, size);
    char *seed = strings - 16;
    random_fill(seed, 16);
    const uint64_t auxiliary[][2] = {
        {AT_SYSINFO_EHDR, vdso_build()},
        {AT_PHDR, program->segments},
        {AT_PHENT, sizeof(Elf64_Phdr)},
        {AT_PHNUM, program->segment_count},
        {AT_ENTRY, program->entry},
        {AT_BASE, linker},
        {AT_PAGESZ, ABI_PAGE},
        {AT_CLKTCK, PROCESS_CLOCK_TICKS},
        {AT_UID, PROCESS_UID},
        {AT_EUID, PROCESS_UID},
        {AT_GID, PROCESS_GID},
        {AT_EGID, PROCESS_GID},
        {AT_SECURE, 0},
        {AT_RANDOM, (uint64_t)seed},
        {AT_EXECFN, (uint64_t)strings},
        {AT_NULL, 0},
    };
    size_t count = 0;
    for (size_t at = 0; at < size; at++)
        count += strings[at] == '\0';
    uint64_t *stack = (void *)ALIGN_DOWN((uint64_t)seed - sizeof auxiliary - (count + 2) * sizeof *stack, 16);
    uint64_t *cursor = stack + 1;
    for (char *string = strings; string < strings + size; string += strlen(string) + 1) {
        if (!*string)
            stack[0] = (uint64_t)(cursor - stack - 1);
        *cursor++ = *string ? (uint64_t)string : 0;
    }
    *cursor++ = 0;
    memcpy(cursor, auxiliary, sizeof auxiliary);
    return (uint64_t)stack;
}

void loader_receive(struct message *message)
{
    const char *path = (const char *)message->payload;
    struct thread *thread = thread_create();
    if (!thread)
        fail(path, ": no memory for a thread\n");
    struct loaded program = load(path);
    struct loaded linker =
        program.interpreter ? load(program.interpreter) : (struct loaded){.entry = program.entry};
    fs_set_executable(path);
    *thread_registers(thread) = (struct registers){
        .rip = linker.entry, .rsp = build_stack(message, &program, linker.bias), .flags = INITIAL_FLAGS};
    message_free(message);
    thread_wake(thread, 0);
}

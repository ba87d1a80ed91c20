/* Files, directories, links and the rest, apart from their names. */
#pragma once

#include "guest/kernel/fs/contents.h"
#include "guest/kernel/fs/directory.h"

#include <linux/stat.h>

enum volume {
    VOLUME_IMAGE,  /* with /dev, /proc and /sys. Never freed, and never written after boot. */
    VOLUME_MEMORY, /* /tmp, /dev/shm and /output: the only one that the program may change */
    VOLUME_INPUT,
    VOLUME_MOUNT,
};

enum node_role {
    NODE_PLAIN,
    NODE_GENERATED,  /* a file of /proc or /sys, whose text is made when it is opened */
    NODE_DESCRIPTOR, /* a link in /proc/self/fd */
    NODE_STAND_IN,   /* for an open file that has no node */
};

struct extended;
struct file;
struct file_ops;
struct generated_file;
struct pipe;
struct remote;

struct node {
    uint32_t mode; /* 0 for a mount that has not been looked at */
    uint8_t volume;
    uint8_t role;
    uint32_t links; /* directory entries. The node is freed when these and the holds are gone. */
    uint32_t holds;
    uint32_t slot; /* its latest entry in `parent` */
    uint32_t output_epoch;
    struct node *parent; /* held */
    struct remote *remote;
    struct extended *extended;
    uint64_t number;
    uint64_t size;
    int64_t accessed_ns, modified_ns, changed_ns;
    union {
        struct directory directory;
        struct contents contents; /* a file in memory or in /input */
        uint64_t image_offset;
        char *target; /* of a link, with a NUL after its `size` bytes */
        const struct file_ops *device;
        struct pipe *pipe;
        const struct generated_file *generated;
        int descriptor;
        struct file *file;
    };
};

#define MODE_PERMISSIONS 07777

/*
 * It is the volume that is read-only. Copies keep a file's mode, and the program must be able to write them.
 */
#define MODE_READ_ONLY_FILE (S_IFREG | 0644)
#define MODE_READ_ONLY_DIRECTORY (S_IFDIR | 0755)

enum access {
    MAY_EXECUTE = 1,
    MAY_WRITE = 2,
    MAY_READ = 4,
};

/* Each comes with one hold, or is NULL if out of memory. */
struct node *node_create(enum volume volume, uint32_t mode);
struct node *node_create_link(enum volume volume, const char *target, size_t size);

struct node *node_hold(struct node *node);

/* Takes NULL. */
void node_release(struct node *node);

/* The file's own node, or a stand-in that lasts until the next call. */
struct node *node_of_file(struct file *file);

/* 0, -EACCES or -EROFS. `access` is a set of enum access. */
int node_permits(const struct node *node, unsigned access);

/* Records that the contents have changed. */
void node_modified(struct node *node);

/* From a regular file of any volume. Returns a count, which is short only at the end, or a negative errno. */
long node_read(struct node *node, uint64_t offset, struct transfer *to);

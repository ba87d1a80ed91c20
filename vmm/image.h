/* A guest image: a tar file whose first member, mayfly/manifest.json, says how to boot it. */
#pragma once

#include "base/error.h"
#include "base/slice.h"

struct image_snapshot {
    const char *name;
    const char *language;
    struct slice boot; /* the payload of ABI_BOOT */
    /* NULL-terminated. Code that imports one, or calls a .method, is better here. */
    const char *const *modules;
};

struct image {
    int fd;
    size_t size;
    /* For each language the leanest comes first, and each later one holds all that the one before it does. */
    const struct image_snapshot *snapshots;
    size_t snapshot_count;
    const char *python_version;
    const char *const *packages;       /* NULL-terminated, each as "name version" */
    const char *const *reserved_names; /* sorted: see image_reserves_name */
    size_t reserved_name_count;
    struct image_storage *storage;
};

struct image *image_open(const char *path, struct error *error);
void image_free(struct image *image);

/* The index of the snapshot that suits `code`, or -1 if the image lacks the language. */
int image_pick_snapshot(const struct image *image, const char *language, struct slice code);

/* The same, for code that is not known yet, such as a session's later runs. */
int image_richest_snapshot(const struct image *image, const char *language);

/*
 * Whether `name` is a keyword, builtin or importable module of the image's Python. A tool of that name gets
 * no function of its own, and is reached through call_tool.
 */
bool image_reserves_name(const struct image *image, struct slice name);

/* What the rest of the kernel needs from the file system. */
#pragma once

#include "guest/kernel/lib.h"

/* Builds the tree from the image, adds /dev, /tmp, /input and /output, and opens descriptors 0 to 2. */
void fs_boot(void);

/* The contents of a file in the image, or NULL. Links are followed. */
const uint8_t *fs_image_file(const char *path, size_t *size);

/* Names the program for /proc/self/exe. */
void fs_set_executable(const char *path);

/*
 * Sends what this run changed in /output. It is called at the end of every run, so no change must cost
 * nothing.
 */
void fs_finish_run(void);

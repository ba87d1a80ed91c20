/*
 * On two CPUs, runs that follow each other closely are quickest when the guest has one to itself. Workers
 * keep off the service's CPU, but Linux may leave a caller on this host beside the guest. So the service
 * joins it.
 */
#pragma once

#include <stdint.h>

/* Call it as a request begins, `idle_ns` after the last one on that socket ended. */
void follow_caller(int fd, uint64_t idle_ns);

/* The calls that the relay serves: the end of a run, and the wait for a reply that is likely to be quick. */
#pragma once

#include "vmm/worker/backend.h"
#include "vmm/worker/run_state.h"

/* Enters the guest, with the relay at its service if there is a CPU to spare. */
enum guest_exit run_relay_enter(struct run *run);

/* As channel_read, but it spins while a quick reply is likely. */
void run_relay_read(struct run *run, uint64_t timeout_ns);

/* Notes how a wait that the relay did not serve has gone. */
void run_relay_learn(struct run *run, bool replied);

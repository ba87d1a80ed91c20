/* The runs that the service has sent ahead, as vmm/convoy.h tells. No guest can reach them here. */
#pragma once

#include "vmm/worker/channel.h"

void followers_add(const struct frame *frame);
bool followers_wait(void);

/* Gives the first one's limits. Its code stays until followers_deliver. */
void followers_next(struct worker_start *start);

/* Moves that code to the mailbox. */
void followers_deliver(void);

void followers_drop(void);

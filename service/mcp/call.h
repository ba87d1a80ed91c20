/* tools/call: one run of execute_code. */
#pragma once

#include "service/mcp/message.h"

void mcp_call_tool(struct message *message);

/*
 * Stops the call that a legacy client's notification names, if it is here. The notification is left as it is.
 */
void mcp_cancel_call(const struct message *notification);

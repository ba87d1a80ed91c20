#include "guest/runtime/channel.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <unistd.h>

static int channel;

int channel_open(void)
{
    channel = open("/dev/mayfly", O_RDWR);
    if (channel < 0)
        err(EXIT_FAILURE, "cannot open /dev/mayfly");
    return channel;
}

void channel_send(uint16_t type, uint32_t id, const struct slice *parts, size_t count)
{
    struct abi_frame header = {.type = type, .id = id};
    struct iovec vector[1 + CHANNEL_MAX_PARTS] = {{&header, sizeof header}};
    for (size_t i = 0; i < count; i++)
        vector[1 + i] = (struct iovec){(void *)parts[i].data, parts[i].size};
    if (writev(channel, vector, 1 + (int)count) < 0)
        err(EXIT_FAILURE, "cannot send a message");
}

static void read_whole(void *out, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = read(channel, (char *)out + done, size - done);
        if (count < 0 && errno == EINTR)
            continue;
        if (count <= 0)
            err(EXIT_FAILURE, "cannot receive a message");
        done += (size_t)count;
    }
}

bool channel_receive(int timeout_ms, struct abi_frame *header, char **payload)
{
    if (timeout_ms >= 0 && poll(&(struct pollfd){.fd = channel, .events = POLLIN}, 1, timeout_ms) <= 0)
        return false;
    read_whole(header, sizeof *header);
    *payload = malloc((size_t)header->size + 1);
    if (!*payload)
        err(EXIT_FAILURE, "cannot receive a message");
    read_whole(*payload, header->size);
    (*payload)[header->size] = '\0';
    return true;
}

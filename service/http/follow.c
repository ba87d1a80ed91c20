#include "service/http/follow.h"

#include "vmm/protocol.h"

#include <sched.h>
#include <sys/socket.h>

enum {
    LOOK_EVERY = 16 /* requests in a row from one caller */
};

/* A refusal costs only time. */
static void move_to(int cpu)
{
    cpu_set_t allowed;
    cpu_set_t only;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0 || CPU_COUNT(&allowed) != 2 ||
        !CPU_ISSET(cpu, &allowed))
        return;
    CPU_ZERO(&only);
    CPU_SET(cpu, &only);
    sched_setaffinity(0, sizeof only, &only);
    sched_setaffinity(0, sizeof allowed, &allowed);
}

void follow_caller(int fd, uint64_t idle_ns)
{
    static int last_fd = -1;
    static unsigned in_a_row;
    in_a_row = fd == last_fd && idle_ns < SERIES_GAP_NS ? in_a_row + 1 : 1;
    last_fd = fd;
    int cpu = -1;
    if (in_a_row % LOOK_EVERY == 0)
        getsockopt(fd, SOL_SOCKET, SO_INCOMING_CPU, &cpu, &(socklen_t){sizeof cpu});
    if (cpu >= 0 && cpu != sched_getcpu())
        move_to(cpu);
}

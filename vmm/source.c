#include "vmm/source.h"

#include "vmm/snapshot.h"

#include <stdlib.h>

struct source *sources;
size_t source_count;

static size_t eager_count;
static void (*on_settled)(struct source *source);

static void boot_next(void)
{
    for (struct source *source = sources; source < sources + eager_count; source++) {
        source_want(source);
        if (source->state == SOURCE_BOOTING)
            return;
    }
}

static void booted(void *owner, int fd, const char *failure)
{
    struct source *source = owner;
    source->fd = fd;
    source->state = failure ? SOURCE_FAILED : SOURCE_READY;
    if (failure)
        error_set(&source->failure, "%s", failure);
    on_settled(source);
    boot_next();
}

void source_want(struct source *source)
{
    if (source->state != SOURCE_PENDING)
        return;
    struct error error;
    source->state = SOURCE_BOOTING;
    if (!snapshot_boot(source->recipe, booted, source, &error))
        booted(source, -1, error.message);
}

struct source *source_standing_for(struct source *wanted)
{
    struct source *source = wanted;
    while (source && (source->state == SOURCE_FAILED ||
                      strcmp(source->recipe->language, wanted->recipe->language) != 0))
        source = source > sources ? source - 1 : NULL;
    return source;
}

bool sources_start(const struct pool_config *config, void (*settled)(struct source *source),
                   struct error *error)
{
    sources = calloc(config->image->snapshot_count, sizeof *sources);
    if (!sources)
        return error_set(error, "out of memory");
    for (source_count = 0; source_count < config->image->snapshot_count; source_count++) {
        sources[source_count].recipe = &config->image->snapshots[source_count];
        TAILQ_INIT(&sources[source_count].idle);
    }
    eager_count = config->lazy ? 1 : source_count;
    on_settled = settled;
    boot_next();
    return true;
}

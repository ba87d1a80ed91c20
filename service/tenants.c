#include "service/tenants.h"

#include "base/job.h"
#include "base/loop.h"
#include "service/key_file.h"
#include "service/log.h"
#include "service/small_file.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/sha.h>
#include <search.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>

#define KEY_FILE_LIMIT (16 * MIB)

enum {
    POLL_MS = 200
};

/*
 * Only digests are kept and compared, so how long a search takes depends on nothing that a caller can steer.
 */
struct key {
    unsigned char digest[SHA256_DIGEST_LENGTH];
    const struct caller *caller;
    unsigned max_vms;
    unsigned max_sessions;
};

struct keyring {
    struct key *keys; /* in the order of their digests */
    size_t count;
};

static struct keyring keyring;
static unsigned tenants_with_keys = 1;
static const struct caller *anybody; /* set if no key is needed */

/* Every tenant and caller so far. Only the one reading of the file at a time touches these trees. */
static void *tenant_tree;
static void *caller_tree;

static struct {
    const char *path;
    struct event timer;
    struct job job;
    struct stat loaded;
    struct stat seen;
    enum {
        RELOAD_UNCHANGED,
        RELOAD_READY,
        RELOAD_FAILED
    } outcome;
    struct keyring next;
    struct error error;
} reload;

static int compare_tenants(const void *a, const void *b)
{
    return strcmp(((const struct tenant *)a)->name, ((const struct tenant *)b)->name);
}

static int compare_lists(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) : !b - !a;
}

static int compare_callers(const void *left, const void *right)
{
    const struct caller *a = left;
    const struct caller *b = right;
    int order = compare_tenants(a->tenant, b->tenant);
    if (order == 0)
        order = compare_lists(a->mounts, b->mounts);
    return order ? order : compare_lists(a->mcp_servers, b->mcp_servers);
}

static struct tenant *intern_tenant(struct slice name)
{
    struct tenant *tenant = calloc(1, sizeof *tenant + name.size + 1);
    if (!tenant)
        return NULL;
    tenant->name = memcpy(tenant + 1, name.data, name.size);
    TAILQ_INIT(&tenant->admitted);
    TAILQ_INIT(&tenant->queued);
    struct tenant **found = tsearch(tenant, &tenant_tree, compare_tenants);
    if (!found || *found != tenant)
        free(tenant);
    return found ? *found : NULL;
}

/* A named tenant sees only what its line lists. */
static const char *copy_list(const struct key_line *line, struct slice list, char *place)
{
    if (!list.data)
        return line->tenant.data ? "" : NULL;
    return memcpy(place, list.data, list.size);
}

static const struct caller *intern_caller(const struct key_line *line)
{
    struct tenant *tenant = intern_tenant(line->tenant.data ? line->tenant : SLICE("default"));
    size_t size = sizeof(struct caller) + line->mounts.size + line->mcp_servers.size + 2;
    struct caller *caller = tenant ? calloc(1, size) : NULL;
    if (!caller)
        return NULL;
    char *lists = (char *)(caller + 1);
    *caller = (struct caller){tenant, copy_list(line, line->mounts, lists),
                              copy_list(line, line->mcp_servers, lists + line->mounts.size + 1)};
    struct caller **found = tsearch(caller, &caller_tree, compare_callers);
    if (!found || *found != caller)
        free(caller);
    return found ? *found : NULL;
}

static bool take_digest(struct slice text, struct key *key)
{
    static EVP_MD *sha256; /* fetched during start-up, to spare each request the look-up */
    if (!sha256)
        sha256 = EVP_MD_fetch(NULL, "SHA256", NULL);
    return EVP_Digest(text.data, text.size, key->digest, NULL, sha256, NULL) == 1;
}

/* Half of a digest finds a key. The whole is then compared in constant time. */
static int compare_digests(const void *a, const void *b)
{
    return memcmp(((const struct key *)a)->digest, ((const struct key *)b)->digest, SHA256_DIGEST_LENGTH / 2);
}

static bool make_keyring(const struct key_file *file, struct keyring *ring)
{
    *ring = (struct keyring){calloc(file->count + 1, sizeof *ring->keys), file->count};
    if (!ring->keys)
        return false;
    for (size_t i = 0; i < file->count; i++) {
        struct key *key = &ring->keys[i];
        key->caller = intern_caller(&file->lines[i]);
        key->max_vms = file->lines[i].max_vms;
        key->max_sessions = file->lines[i].max_sessions;
        if (!key->caller || !take_digest(file->lines[i].key, key)) {
            free(ring->keys);
            return false;
        }
    }
    qsort(ring->keys, ring->count, sizeof *ring->keys, compare_digests);
    return true;
}

static bool read_keyring(struct keyring *ring, struct error *error)
{
    struct buffer text = buffer_make(KEY_FILE_LIMIT);
    struct key_file file = {0};
    struct error cause;
    bool done = small_file_read(reload.path, &text, &cause) &&
                key_file_parse(buffer_slice(&text), &file, &cause) &&
                (make_keyring(&file, ring) || error_set(&cause, "out of memory"));
    free(file.lines);
    if (text.data)
        explicit_bzero(text.data, text.size);
    buffer_free(&text);
    return done || error_set(error, "--api-key-file: %s", cause.message);
}

/* If a tenant's lines give several quotas, the smallest holds. */
static void tighten(unsigned *quota, unsigned given)
{
    if (given && (!*quota || given < *quota))
        *quota = given;
}

static void install(struct keyring ring)
{
    for (size_t i = 0; i < keyring.count; i++) {
        struct tenant *tenant = keyring.keys[i].caller->tenant;
        tenant->has_keys = false;
        tenant->max_vms = tenant->max_sessions = 0;
    }
    free(keyring.keys);
    keyring = ring;
    tenants_with_keys = 0;
    for (const struct key *key = ring.keys; key < ring.keys + ring.count; key++) {
        struct tenant *tenant = key->caller->tenant;
        tenants_with_keys += !tenant->has_keys;
        tenant->has_keys = true;
        tighten(&tenant->max_vms, key->max_vms);
        tighten(&tenant->max_sessions, key->max_sessions);
    }
}

static bool same_version(const struct stat *a, const struct stat *b)
{
    return a->st_ino == b->st_ino && a->st_size == b->st_size && a->st_ctim.tv_sec == b->st_ctim.tv_sec &&
           a->st_ctim.tv_nsec == b->st_ctim.tv_nsec;
}

/* A change counts once it has stood for one poll, so that a file is not read half written. */
static void look_for_change(void *unused)
{
    (void)unused;
    struct stat now = {0};
    stat(reload.path, &now);
    reload.outcome = RELOAD_UNCHANGED;
    if (same_version(&now, &reload.seen) && !same_version(&now, &reload.loaded)) {
        reload.loaded = now;
        reload.outcome = read_keyring(&reload.next, &reload.error) ? RELOAD_READY : RELOAD_FAILED;
    }
    reload.seen = now;
}

static void apply_change(void *unused)
{
    (void)unused;
    if (reload.outcome == RELOAD_READY) {
        install(reload.next);
        LOG(INFO, "keys_reloaded", log_number("keys", (int64_t)keyring.count));
    } else if (reload.outcome == RELOAD_FAILED) {
        LOG(ERROR, "keys_not_reloaded", log_text("message", reload.error.message),
            log_text("effect", "the previous keys stay in force"));
    }
    timer_start(&reload.timer, POLL_MS);
}

static void poll_file(evutil_socket_t fd, short what, void *unused)
{
    (void)fd, (void)what, (void)unused;
    reload.job = (struct job){.work = look_for_change, .done = apply_change};
    job_submit(JOB_DISK, &reload.job);
}

bool tenants_start(const char *path, struct error *error)
{
    if (!path) {
        anybody = intern_caller(&(struct key_line){0});
        return anybody || error_set(error, "out of memory");
    }
    reload.path = path;
    stat(path, &reload.loaded);
    if (!read_keyring(&reload.next, error))
        return false;
    install(reload.next);
    if (keyring.count == 0)
        return error_set(error, "--api-key-file: %s holds no key. Add one: openssl rand -hex 32", path);
    if (S_ISREG(reload.loaded.st_mode)) { /* a pipe can be read only once */
        timer_init(&reload.timer, poll_file, NULL);
        timer_start(&reload.timer, POLL_MS);
    }
    return true;
}

const struct caller *tenants_authenticate(struct slice text)
{
    struct key offered;
    if (!reload.path || !take_digest(text, &offered))
        return anybody;
    const struct key *key = bsearch(&offered, keyring.keys, keyring.count, sizeof offered, compare_digests);
    return key && CRYPTO_memcmp(key->digest, offered.digest, sizeof offered.digest) == 0 ? key->caller : NULL;
}

unsigned tenants_count(void)
{
    return tenants_with_keys;
}

bool tenants_past_share(uint64_t held, uint64_t total_held, uint64_t capacity)
{
    return tenants_with_keys > 1 && held * tenants_with_keys >= capacity &&
           total_held + MAX(1, capacity / 8) >= capacity;
}

static bool lists(const char *list, struct slice name)
{
    if (!list)
        return true;
    for (const char *item = list; *item; item += *item == ',') {
        struct slice listed = {item, strcspn(item, ",")};
        if (listed.size > 0 && slice_equal(listed, name))
            return true;
        item += listed.size;
    }
    return false;
}

bool caller_may_mount(const struct caller *caller, struct slice name)
{
    return lists(caller->mounts, name);
}

bool caller_may_use_mcp(const struct caller *caller, struct slice name)
{
    return lists(caller->mcp_servers, name);
}

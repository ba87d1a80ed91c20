#include "service/files/mount_disk.h"

#include "base/clock.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define OPEN_ATTEMPTS 8
#define LISTING_PAGE (256 * KIB)
#define LISTING_STEPS 4096

/* A descriptor, or a negative errno. What lies outside `directory` does not exist. */
static int open_beneath(int directory, const char *path, int flags)
{
    struct open_how how = {.flags = flags | O_CLOEXEC, .resolve = RESOLVE_BENEATH | RESOLVE_NO_MAGICLINKS};
    for (int attempt = 1;; attempt++) {
        int opened = (int)syscall(SYS_openat2, directory, *path ? path : ".", &how, sizeof how);
        if (opened >= 0)
            return opened;
        if (errno != EAGAIN || attempt == OPEN_ATTEMPTS) /* EAGAIN: a rename raced with a ".." */
            return errno == EXDEV ? -ENOENT : -errno;
    }
}

/* Devices, FIFOs and sockets do not exist either, and are never opened. */
static int check_kind(const struct stat *status)
{
    return S_ISREG(status->st_mode) || S_ISDIR(status->st_mode) || S_ISLNK(status->st_mode) ? 0 : ENOENT;
}

/* 0 or an errno. */
static int examine(int directory, const char *path, int flags, struct stat *status)
{
    int opened = open_beneath(directory, path, O_PATH | flags);
    if (opened < 0)
        return -opened;
    int error = fstat(opened, status) ? errno : check_kind(status);
    close(opened);
    return error;
}

/* The same in one call. A single name that is not followed cannot lead out, unless it is "..". */
static int examine_name(int directory, const char *name, struct stat *status)
{
    return fstatat(directory, name, status, AT_SYMLINK_NOFOLLOW) ? errno : check_kind(status);
}

int mount_disk_check(int root, const char *within)
{
    struct stat status;
    return examine(root, within, 0, &status);
}

/*
 * The text of a link that leads to something inside `top`. Any other stays hidden, as it names a host path.
 */
static int read_link(int top, const char *path, char target[PATH_MAX], size_t *size)
{
    struct stat status;
    int link = examine(top, path, 0, &status) ? -1 : open_beneath(top, path, O_PATH | O_NOFOLLOW);
    if (link < 0)
        return ENOENT;
    ssize_t length = readlinkat(link, "", target, PATH_MAX);
    close(link);
    *size = length > 0 ? (size_t)length : 0;
    return length > 0 && length < PATH_MAX && target[0] != '/' ? 0 : ENOENT;
}

static int add_entry(const struct stat *status, struct slice name, struct slice target, struct buffer *reply)
{
    struct abi_mount_entry entry = {
        .size = target.size ? target.size : (uint64_t)status->st_size,
        .modified_ns = (int64_t)((uint64_t)status->st_mtim.tv_sec * NS_PER_SECOND + status->st_mtim.tv_nsec),
        .kind = target.size                ? ABI_MOUNT_LINK
                : S_ISDIR(status->st_mode) ? ABI_MOUNT_DIRECTORY
                                           : ABI_MOUNT_FILE,
        .name_size = (uint32_t)name.size,
    };
    buffer_add(reply, &entry, sizeof entry);
    buffer_add_slice(reply, name);
    return buffer_add_slice(reply, target) ? 0 : ENOMEM;
}

static int add_path(int top, const char *path, int flags, struct slice name, struct buffer *reply)
{
    struct stat status = {0};
    char target[PATH_MAX];
    size_t target_size = 0;
    int error = examine(top, path, flags, &status);
    if (!error && S_ISLNK(status.st_mode))
        error = read_link(top, path, target, &target_size);
    return error ? error : add_entry(&status, name, (struct slice){target, target_size}, reply);
}

/* `directory` is `path`, opened. */
static int add_listed(int top, const char *path, int directory, const char *name, struct buffer *reply)
{
    struct stat status;
    char link[PATH_MAX];
    int error = !strcmp(name, ".") || !strcmp(name, "..") ? ENOENT : examine_name(directory, name, &status);
    if (!error && !S_ISLNK(status.st_mode))
        return add_entry(&status, slice_of(name), SLICE(""), reply);
    if (!error && snprintf(link, sizeof link, "%s%s%s", path, *path ? "/" : "", name) < (int)sizeof link)
        error = add_path(top, link, O_NOFOLLOW, slice_of(name), reply);
    return error == ENOENT ? 0 : error;
}

static int list(int top, const char *path, uint64_t offset, struct abi_mount_reply *head,
                struct buffer *reply)
{
    int opened = open_beneath(top, path, O_RDONLY | O_DIRECTORY);
    if (opened < 0)
        return -opened;
    DIR *directory = fdopendir(opened);
    if (!directory) {
        close(opened);
        return ENOMEM;
    }
    seekdir(directory, (long)offset);
    int error = 0;
    for (unsigned step = 1; !error && !head->more; step++) {
        errno = 0;
        const struct dirent *entry = readdir(directory);
        if (!entry) {
            error = errno;
            break;
        }
        error = add_listed(top, path, opened, entry->d_name, reply);
        head->more = reply->size >= LISTING_PAGE || step == LISTING_STEPS;
    }
    head->next = (uint64_t)telldir(directory);
    closedir(directory);
    return error;
}

/* It was a regular file when it was examined, but may have been replaced. */
static int read_regular(int directory, const char *path, size_t size, uint64_t offset, struct buffer *reply)
{
    struct stat status;
    char *room = buffer_reserve(reply, size);
    int file = room ? open_beneath(directory, path, O_RDONLY | O_NONBLOCK | O_NOCTTY) : -ENOMEM;
    if (file < 0)
        return -file;
    errno = EIO;
    ssize_t got =
        fstat(file, &status) || !S_ISREG(status.st_mode) ? -1 : pread(file, room, size, (off_t)offset);
    int error = got < 0 ? errno : 0;
    close(file);
    buffer_resize(reply, reply->size + (error ? 0 : (size_t)got));
    return error;
}

static int read_file(int top, const char *path, const struct abi_mount_request *request, struct buffer *reply)
{
    struct stat status = {0};
    int error = examine(top, path, 0, &status);
    if (error || !S_ISREG(status.st_mode))
        return error ? error : EISDIR;
    return read_regular(top, path, request->size, request->offset, reply);
}

/* False if there is no room for it. */
static bool add_small_file(int directory, const char *name, size_t most, struct buffer *reply)
{
    struct stat status;
    uint32_t count = 0;
    size_t start = reply->size;
    if (sizeof count + most > reply->limit - start || !buffer_add(reply, &count, sizeof count))
        return false;
    if (!examine_name(directory, name, &status) && S_ISREG(status.st_mode))
        read_regular(directory, name, most, 0, reply);
    count = (uint32_t)(reply->size - start - sizeof count);
    memcpy(reply->data + start, &count, sizeof count);
    return true;
}

static int read_several(int top, const char *path, const struct abi_mount_request *request,
                        struct buffer *reply)
{
    char copy[ABI_PATH_MAX + 2];
    char *slash = copy + snprintf(copy, sizeof copy, "/%s", path);
    for (uint64_t names = 0; slash && names < request->offset; names++)
        slash = memrchr(copy, '/', (size_t)(slash - copy));
    if (!slash || !*slash)
        return EINVAL;
    *slash = '\0';
    int directory = open_beneath(top, slash == copy ? "" : copy + 1, O_PATH | O_DIRECTORY);
    if (directory < 0)
        return -directory;
    for (char *rest = slash + 1; rest && add_small_file(directory, strsep(&rest, "/"), request->size, reply);)
        continue;
    close(directory);
    return 0;
}

static int answer(const struct mount_target *target, const struct abi_mount_request *request,
                  struct abi_mount_reply *head, struct buffer *reply)
{
    /* The top may be a file, which can only be reached from the root. */
    if (!*target->path && request->operation == ABI_MOUNT_STAT)
        return add_path(target->root, target->within, 0, SLICE(""), reply);
    if (!*target->path && request->operation == ABI_MOUNT_READ)
        return read_file(target->root, target->within, request, reply);
    int top = open_beneath(target->root, target->within, O_PATH | O_DIRECTORY);
    if (top < 0)
        return -top;
    int error;
    if (request->operation == ABI_MOUNT_STAT)
        error = add_path(top, target->path, O_NOFOLLOW, SLICE(""), reply);
    else if (request->operation == ABI_MOUNT_LIST)
        error = list(top, target->path, request->offset, head, reply);
    else if (request->operation == ABI_MOUNT_READ)
        error = read_file(top, target->path, request, reply);
    else
        error = read_several(top, target->path, request, reply);
    close(top);
    return error;
}

void mount_disk_answer(const struct mount_target *target, const struct abi_mount_request *request,
                       struct buffer *reply)
{
    struct abi_mount_reply head = {0};
    if (!buffer_add(reply, &head, sizeof head))
        return;
    head.error = (uint32_t)answer(target, request, &head, reply);
    if (head.error)
        buffer_resize(reply, sizeof head);
    memcpy(reply->data, &head, sizeof head);
}

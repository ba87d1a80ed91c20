/* The native functions that the JavaScript runtime is built on. */
#pragma once

#include "guest/runtime/channel.h"

#include <quickjs/quickjs.h>

#define NATIVE(name) static JSValue name(JSContext *context, JSValueConst self, int argc, JSValueConst *argv)

/*
 * A module of native functions. QuickJS pads their arguments with undefined, up to each one's stated count.
 */
struct native_module {
    const char *name;
    const JSCFunctionListEntry *functions;
    int count;
};

extern const struct native_module host_module, codecs_module, files_module, icu_module;

/* Forgets random bytes that were fetched ahead, which a copy of this VM would share. */
void host_discard_entropy(void);

/* The bytes of a string, in UTF-8 with a NUL after them, or of a Uint8Array. */
struct host_bytes {
    struct slice slice;
    JSContext *context;
    const char *text; /* what host_bytes_free releases */
};

/* `slice.data` is NULL, with an exception thrown, for any other value. */
struct host_bytes host_bytes_of(JSContext *context, JSValueConst value);
void host_bytes_free(struct host_bytes *bytes);

/* Declares `name` as the bytes of `value`, until the end of the block. */
#define BYTES(name, value) \
    __attribute__((cleanup(host_bytes_free))) struct host_bytes name = host_bytes_of(context, value)

/* An ArrayBuffer that takes over `data`, which came from malloc. */
JSValue host_buffer_of(JSContext *context, void *data, size_t size);

/* The C ABI of Nyash plugins, with helpers to read arguments and write replies.
 * A plugin links against nothing: every function here is inline. */
#ifndef NYASH_PLUGIN_H
#define NYASH_PLUGIN_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define NYASH_ABI_TAG 0x54594258u
#define NYASH_ABI_VERSION 1

/* Method ids. `resolve` returns NYASH_BIRTH for a name that it does not know. */
#define NYASH_BIRTH 0u
#define NYASH_FINI 0xFFFFFFFFu

enum {
    NYASH_OK = 0,
    NYASH_SHORT_BUFFER = -1,
    NYASH_BAD_TYPE = -2,
    NYASH_BAD_METHOD = -3,
    NYASH_BAD_ARGUMENTS = -4,
    NYASH_FAILURE = -5,
    NYASH_OUT_OF_MEMORY = -6,
    NYASH_BAD_UTF8 = -7,
    NYASH_BAD_INSTANCE = -8,
    NYASH_VERSION_MISMATCH = -9
};

enum {
    NYASH_TAG_BOOL = 1,
    NYASH_TAG_I32 = 2,
    NYASH_TAG_I64 = 3,
    NYASH_TAG_F32 = 4,
    NYASH_TAG_F64 = 5,
    NYASH_TAG_STRING = 6,
    NYASH_TAG_BYTES = 7,
    NYASH_TAG_HANDLE = 8,
    NYASH_TAG_VOID = 9
};

typedef struct {
    uint32_t abi_tag;
    uint16_t version;
    uint16_t struct_size;
    const char *name;
    uint32_t (*resolve)(const char *method_name);
    /* On entry *out_len is the capacity of out. On success it is the reply's length. */
    int32_t (*invoke_id)(uint32_t instance, uint32_t method, const uint8_t *args, size_t args_len,
                         uint8_t *out, size_t *out_len);
    uint64_t capabilities;
} NyashTypeBox;

#ifdef __cplusplus
#define NYASH_LINKAGE extern "C"
#else
#define NYASH_LINKAGE
#endif

/* Exports the box `name`. Use it at file scope, followed by a semicolon. */
#define NYASH_EXPORT_BOX(name, resolve, invoke_id)                                                 \
    NYASH_LINKAGE __attribute__((visibility("default"))) const NyashTypeBox nyash_typebox_##name = \
        {NYASH_ABI_TAG, NYASH_ABI_VERSION, sizeof(NyashTypeBox), #name, resolve, invoke_id, 0}

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "these helpers copy numbers in host byte order, so they need a little-endian target"
#endif

/* Finds argument `index`, counted from 0, which must have this tag. A string has no terminator. */
static inline int32_t nyash_arg(const uint8_t *args, size_t args_len, unsigned index, uint8_t tag,
                                const uint8_t **payload, size_t *size) {
    if (args_len < 4 || index >= (unsigned)(args[2] | args[3] << 8)) return NYASH_BAD_ARGUMENTS;
    for (size_t at = 4; args_len - at >= 4; at += 4 + *size) {
        *size = (size_t)(args[at + 2] | args[at + 3] << 8);
        if (args_len - at - 4 < *size) break;
        if (index-- == 0) {
            *payload = args + at + 4;
            return args[at] == tag ? NYASH_OK : NYASH_BAD_TYPE;
        }
    }
    return NYASH_BAD_ARGUMENTS;
}

/* Copies an argument of a fixed size, such as an int64_t with NYASH_TAG_I64, to `value`. */
static inline int32_t nyash_arg_copy(const uint8_t *args, size_t args_len, unsigned index,
                                     uint8_t tag, void *value, size_t value_size) {
    const uint8_t *payload;
    size_t size;
    int32_t code = nyash_arg(args, args_len, index, tag, &payload, &size);
    if (code != NYASH_OK) return code;
    if (size != value_size) return NYASH_BAD_TYPE;
    memcpy(value, payload, value_size);
    return NYASH_OK;
}

/* Writes a reply of one entry. If it does not fit, the host retries with a larger buffer. */
static inline int32_t nyash_reply(uint8_t *out, size_t *out_len, uint8_t tag, const void *payload,
                                  size_t size) {
    const uint8_t headers[8] = {1, 0, 1, 0, tag, 0, (uint8_t)size, (uint8_t)(size >> 8)};
    size_t capacity = *out_len;
    *out_len = sizeof headers + size;
    if (!out || capacity < *out_len) return NYASH_SHORT_BUFFER;
    memcpy(out, headers, sizeof headers);
    if (size) memcpy(out + sizeof headers, payload, size);
    return NYASH_OK;
}

/* Fails with `code`, such as NYASH_FAILURE, which selects the kind of error. `message` is UTF-8, and
 * is truncated if it does not fit. Use it as `return nyash_fail(...)`. */
static inline int32_t nyash_fail(uint8_t *out, size_t *out_len, int32_t code, const char *message) {
    size_t size = strlen(message);
    if (!out || *out_len < 8) return code;
    nyash_reply(out, out_len, NYASH_TAG_STRING, message, size < *out_len - 8 ? size : *out_len - 8);
    return code;
}

/* Replies with an instance that the host now owns: from a birth, or from a factory method.
 * A type id that no manifest names, such as 0, means the box that was called. */
static inline int32_t nyash_reply_handle(uint8_t *out, size_t *out_len, uint32_t type_id,
                                         uint32_t instance) {
    const uint32_t handle[2] = {type_id, instance};
    return nyash_reply(out, out_len, NYASH_TAG_HANDLE, handle, sizeof handle);
}

#endif

/* Plugins that exercise the whole ABI, and violate each of its rules. They do not include the
 * project's header, so that a bug in that header cannot mask the same bug in the host. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef int32_t Invoke(uint32_t, uint32_t, const uint8_t *, size_t, uint8_t *, size_t *);
typedef struct {
    uint32_t abi_tag;
    uint16_t version, struct_size;
    const char *name;
    uint32_t (*resolve)(const char *);
    Invoke *invoke_id;
    uint64_t capabilities;
} TypeBox;

enum { ECHO = 1, COUNT, RAW, FAIL, LONG, BARE, SELF, SPAWN, ID, LIVE, LIE, GREEDY, SWAP, REJECT, METHOD_COUNT };
static const char *const NAMES[METHOD_COUNT] = {
    "", "echo", "count", "raw", "fail", "long", "bare", "self", "spawn", "id", "live", "lie", "greedy",
    "swap", "reject",
};

static uint8_t alive[1 << 16];
static uint32_t births, finis, inits, stray_finis;

static uint32_t resolve(const char *name) {
    for (uint32_t id = 1; id < METHOD_COUNT; id++)
        if (strcmp(name, NAMES[id]) == 0) return id;
    return 0;
}

static int32_t reply(uint8_t *out, size_t *out_len, uint8_t tag, const void *payload, size_t size) {
    memcpy(out, (uint8_t[]){1, 0, 1, 0, tag, 0, (uint8_t)size, (uint8_t)(size >> 8)}, 8);
    memmove(out + 8, payload, size);
    *out_len = 8 + size;
    return 0;
}

static int32_t reply_i32(uint8_t *out, size_t *out_len, uint32_t value) {
    return reply(out, out_len, 2, &value, 4);
}

static uint32_t create_instance(void) {
    alive[++births] = 1;
    return births;
}

static int32_t invoke(uint32_t instance, uint32_t method, const uint8_t *args, size_t args_len,
                      uint8_t *out, size_t *out_len) {
    int64_t number = 0;
    if (args_len == 16 && args[4] == 3) memcpy(&number, args + 8, 8);
    if (method == 0) {
        if (number < 0) return (int32_t)number;
        memcpy(out, &(uint32_t){create_instance()}, 4);
        *out_len = 4;
        return 0;
    }
    if (!alive[instance]) {
        stray_finis += method == UINT32_MAX;
        return -8;
    }
    switch (method) {
    case ECHO: return reply(out, out_len, args[4], args + 8, args_len - 8);
    case COUNT: return reply_i32(out, out_len, args[2]);
    case RAW: memcpy(out, args + 8, *out_len = args_len - 8); return 0;
    case FAIL: return (int32_t)number;
    case LONG:
        if (*out_len < 8 + (size_t)number) return *out_len = 8 + (size_t)number, -1;
        return reply(out, out_len, 7, memset(out + 8, 'x', (size_t)number), (size_t)number);
    case BARE: return args_len ? -4 : reply(out, out_len, 6, "bare", 4);
    case SELF: return reply(out, out_len, 8, (uint32_t[]){0, instance}, 8);
    case SPAWN: return reply(out, out_len, 8, (uint32_t[]){(uint32_t)number, create_instance()}, 8);
    case ID: return reply_i32(out, out_len, instance);
    case LIVE: return reply_i32(out, out_len, births - finis);
    case LIE: *out_len += 1; return 0;
    case GREEDY: *out_len += 1; return -1;
    case SWAP: {
        /* Returns the value of PROBE_VARIABLE, and replaces it. */
        const char *value = getenv("PROBE_VARIABLE");
        reply(out, out_len, 6, value, strlen(value));
        return setenv("PROBE_VARIABLE", "from plugin", 1);
    }
    case REJECT:
        /* Fails with its argument as the message. */
        if (args_len < 8) return reply(out, out_len, 6, args_len ? "no text" : "retried", 7), -4;
        return reply(out, out_len, 6, args + 8, args_len - 8), -5;
    case UINT32_MAX: alive[instance] = 0; finis++; return 0;
    default: return -3;
    }
}

int32_t nyash_plugin_init(void) {
    inits++;
    return 0;
}

void nyash_plugin_shutdown(void) {
    printf("%u init, %u live, %u stray\n", inits, births - finis, stray_finis);
}

#define TAG 0x54594258
const TypeBox nyash_typebox_ProbeBox = {TAG, 1, 40, "ProbeBox", resolve, invoke, 0};
const TypeBox nyash_typebox_OnlyBox = {TAG, 1, 48, "OnlyBox", resolve, invoke, 0};
const TypeBox nyash_typebox_NumberedBox = {TAG, 1, 40, "NumberedBox", NULL, invoke, 0};
const TypeBox nyash_typebox_PathBox = {TAG, 1, 40, "PathBox", resolve, invoke, 0};
#ifdef BROKEN_BOXES
const TypeBox nyash_typebox_BadTagBox = {0xBAD, 1, 40, "BadTagBox", resolve, invoke, 0};
const TypeBox nyash_typebox_NewerBox = {TAG, 2, 40, "NewerBox", resolve, invoke, 0};
const TypeBox nyash_typebox_ShortBox = {TAG, 1, 32, "ShortBox", resolve, invoke, 0};
const TypeBox nyash_typebox_InertBox = {TAG, 1, 40, "InertBox", resolve, NULL, 0};
#endif

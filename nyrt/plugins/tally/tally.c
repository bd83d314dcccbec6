/* TallyBox, a sample plugin: it sums Integers and computes their mean. */
#include "nyash_plugin.h"

#include <stdio.h>

enum { ADD = 1, MEAN, DESCRIBE };
enum { MAX_TALLIES = 256 };

typedef struct {
    int alive;
    int64_t count, total;
} Tally;

/* Indexed by instance id. Id 0 is never allocated. */
static Tally tallies[MAX_TALLIES];

static uint32_t resolve(const char *name) {
    if (strcmp(name, "add") == 0) return ADD;
    if (strcmp(name, "mean") == 0) return MEAN;
    if (strcmp(name, "describe") == 0) return DESCRIBE;
    return NYASH_BIRTH;
}

static int32_t birth(uint8_t *out, size_t *out_len) {
    for (uint32_t id = 1; id < MAX_TALLIES; id++) {
        if (tallies[id].alive) continue;
        int32_t code = nyash_reply_handle(out, out_len, 0, id);
        tallies[id] = (Tally){.alive = code == NYASH_OK};
        return code;
    }
    return NYASH_OUT_OF_MEMORY;
}

static int32_t invoke_id(uint32_t instance, uint32_t method, const uint8_t *args, size_t args_len,
                         uint8_t *out, size_t *out_len) {
    if (method == NYASH_BIRTH) return birth(out, out_len);
    if (instance >= MAX_TALLIES || !tallies[instance].alive) return NYASH_BAD_INSTANCE;
    Tally *tally = &tallies[instance];
    switch (method) {
    case ADD: {
        int64_t amount, total;
        int32_t code = nyash_arg_copy(args, args_len, 0, NYASH_TAG_I64, &amount, sizeof amount);
        if (code != NYASH_OK) return code;
        if (__builtin_add_overflow(tally->total, amount, &total))
            return nyash_fail(out, out_len, NYASH_FAILURE, "the total overflows");
        tally->total = total;
        tally->count++;
        return nyash_reply(out, out_len, NYASH_TAG_I64, &total, sizeof total);
    }
    case MEAN: {
        if (tally->count == 0) return nyash_reply(out, out_len, NYASH_TAG_VOID, NULL, 0);
        double mean = (double)tally->total / (double)tally->count;
        return nyash_reply(out, out_len, NYASH_TAG_F64, &mean, sizeof mean);
    }
    case DESCRIBE: {
        char text[64];
        int size = snprintf(text, sizeof text, "%lld in %lld parts", (long long)tally->total,
                            (long long)tally->count);
        return nyash_reply(out, out_len, NYASH_TAG_STRING, text, (size_t)size);
    }
    case NYASH_FINI:
        tally->alive = 0;
        return NYASH_OK;
    default:
        return NYASH_BAD_METHOD;
    }
}

NYASH_EXPORT_BOX(TallyBox, resolve, invoke_id);

/* The yardstick of tools/bench-plugin: `add(1)` of a plugin box, called with a ready buffer. */
#include "nyash_plugin.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    void *library = argc == 4 ? dlopen(argv[1], RTLD_NOW) : NULL;
    const NyashTypeBox *box = library ? dlsym(library, argv[2]) : NULL;
    if (!box) {
        fputs("usage: plugin_call LIBRARY SYMBOL CALLS\n", stderr);
        return 2;
    }
    static const uint8_t none[] = {1, 0, 0, 0};
    static const uint8_t one[] = {1, 0, 1, 0, NYASH_TAG_I64, 0, 8, 0, 1, 0, 0, 0, 0, 0, 0, 0};
    uint8_t out[64];
    size_t len = sizeof out;
    if (box->invoke_id(0, NYASH_BIRTH, none, sizeof none, out, &len) != NYASH_OK) return 1;
    /* The instance id ends the reply, whether that is bare or a handle. */
    uint32_t instance, add = box->resolve("add");
    memcpy(&instance, out + len - sizeof instance, sizeof instance);
    for (long calls = atol(argv[3]); calls > 0; calls--) {
        len = sizeof out;
        if (box->invoke_id(instance, add, one, sizeof one, out, &len) != NYASH_OK) return 1;
    }
    long long total;
    memcpy(&total, out + 8, sizeof total);
    printf("%lld\n", total);
    return 0;
}

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

static unsigned seed = 42;

static int below(int n) {
    seed = (seed * 1664525u + 1013904223u) & 0x7fffffffu;
    return (int)(seed >> 8) % n;
}

#define CLAMP(value, low, high) ((value) < (low) ? (low) : (value) > (high) ? (high) : (value))

typedef struct { bool present; int value; } Reading;
typedef struct Filter { int (*apply)(struct Filter *, int); Reading state; } Filter;

static int smooth(Filter *f, int value) { return f->state.value = (f->state.value * 7 + value) / 8; }

static int limit(Filter *f, int value) {
    if (f->state.present) value = CLAMP(value, f->state.value - 40, f->state.value + 40);
    f->state = (Reading){true, value};
    return value;
}

static Reading *filtered(const Reading *readings, int count, Filter *filter) {
    Reading *out = malloc(count * sizeof *out);
    for (int i = 0; i < count; i++)
        out[i] = readings[i].present ? (Reading){true, filter->apply(filter, readings[i].value)} : readings[i];
    return out;
}

int main(int argc, char **argv) {
    enum { COUNT = 20000 };
    static Reading readings[COUNT];
    for (int i = 0; i < COUNT; i++)
        if (i % 7001 != 7000) readings[i] = (Reading){true, below(1000)};
    long total = 0;
    for (int pass = 0, passes = atoi(argv[1]); pass < passes; pass++) {
        readings[pass % 7000].value = below(1000);
        Filter filters[] = {{limit}, {smooth}};
        Reading *signal = readings;
        for (int f = 0; f < 2; f++) {
            Reading *next = filtered(signal, COUNT, &filters[f]);
            if (signal != readings) free(signal);
            signal = next;
        }
        for (int i = 0; i < COUNT; i++) total += signal[i].present ? signal[i].value : 0;
        free(signal);
    }
    printf("%ld\n%d\n", total, (int)CLAMP(total * 0.5, 0.0, 1000.0));
}

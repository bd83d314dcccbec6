#include <stdio.h>
#include <stdlib.h>

static unsigned seed = 42;

static int below(int n) {
    seed = (seed * 1664525u + 1013904223u) & 0x7fffffffu;
    return (int)(seed >> 8) % n;
}

/* Linear probing. A count of 0 marks a free slot. */
typedef struct { int key, count; } Slot;
typedef struct { Slot *slots; unsigned mask, size; } Map;

static unsigned home(const Map *m, int key) {
    return (unsigned)((key * 0x9e3779b97f4a7c15ull) >> 32) & m->mask;
}

static Slot *find(const Map *m, int key) {
    unsigned i = home(m, key);
    while (m->slots[i].count && m->slots[i].key != key) i = (i + 1) & m->mask;
    return &m->slots[i];
}

static Map map_new(unsigned cap) { return (Map){calloc(cap, sizeof(Slot)), cap - 1, 0}; }

static int increment(Map *m, int key) {
    if (m->size * 2 > m->mask) {
        Map larger = map_new(2 * (m->mask + 1));
        for (unsigned i = 0; i <= m->mask; i++)
            if (m->slots[i].count) *find(&larger, m->slots[i].key) = m->slots[i];
        larger.size = m->size;
        free(m->slots);
        *m = larger;
    }
    Slot *slot = find(m, key);
    if (!slot->count) slot->key = key, m->size++;
    return ++slot->count;
}

static void decrement(Map *m, int key) {
    Slot *slot = find(m, key);
    if (--slot->count) return;
    m->size--;
    unsigned hole = slot - m->slots;
    for (unsigned i = (hole + 1) & m->mask; m->slots[i].count; i = (i + 1) & m->mask) {
        if (((i - home(m, m->slots[i].key)) & m->mask) >= ((i - hole) & m->mask)) {
            m->slots[hole] = m->slots[i];
            m->slots[hole = i].count = 0;
        }
    }
}

static void walk(int steps) {
    Map visits = map_new(8);
    int x = 10000, y = 10000, most = 0;
    for (int i = 0; i < steps; i++) {
        x += below(3) - 1;
        y += below(3) - 1;
        int count = increment(&visits, x * 20011 + y);
        if (count > most) most = count;
    }
    printf("%u\n%d\n", visits.size, most);
    free(visits.slots);
}

static void distinct_in_window(int steps, int width) {
    Map counts = map_new(8);
    int *recent = malloc(width * sizeof(int));
    long total = 0;
    for (int i = 0; i < steps; i++) {
        int id = below(20000) * 7919;
        increment(&counts, id);
        if (i >= width) decrement(&counts, recent[i % width]);
        recent[i % width] = id;
        total += counts.size;
    }
    printf("%ld\n", total);
    free(recent);
    free(counts.slots);
}

int main(int argc, char **argv) {
    walk(atoi(argv[1]));
    distinct_in_window(atoi(argv[1]), 5000);
}

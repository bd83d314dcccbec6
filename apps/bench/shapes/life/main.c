#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

static unsigned seed = 42;

static int below(int n) {
    seed = (seed * 1664525u + 1013904223u) & 0x7fffffffu;
    return (int)(seed >> 8) % n;
}

typedef struct { int side; bool *cells; } World;

static int wrap(const World *w, int n) { return n < 0 ? w->side - 1 : n == w->side ? 0 : n; }

static int neighbours(const World *w, int x, int y) {
    int count = 0;
    for (int dy = -1; dy < 2; dy++) {
        const bool *row = w->cells + wrap(w, y + dy) * w->side;
        for (int dx = -1; dx < 2; dx++)
            if ((dx || dy) && row[wrap(w, x + dx)]) count++;
    }
    return count;
}

static int step(World *w) {
    bool *next = malloc(w->side * w->side);
    int population = 0;
    for (int y = 0; y < w->side; y++) {
        for (int x = 0; x < w->side; x++) {
            int count = neighbours(w, x, y), at = y * w->side + x;
            next[at] = count == 3 || (count == 2 && w->cells[at]);
            population += next[at];
        }
    }
    free(w->cells);
    w->cells = next;
    return population;
}

int main(int argc, char **argv) {
    World world = {96, malloc(96 * 96)};
    for (int i = 0; i < 96 * 96; i++) world.cells[i] = below(3) == 0;
    long total = 0;
    for (int left = atoi(argv[1]); left > 0; left--) total += step(&world);
    printf("%ld\n", total);
}

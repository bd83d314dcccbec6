#include <stdio.h>
#include <stdlib.h>

static unsigned seed = 42;

static int below(int n) {
    seed = (seed * 1664525u + 1013904223u) & 0x7fffffffu;
    return (int)(seed >> 8) % n;
}

#define QUEUE(Name, T)                                                              \
    typedef struct { T *slots; int cap, head, count; } Name;                        \
    static void Name##_grow(Name *q) {                                              \
        T *larger = malloc((q->count * 2 + 4) * sizeof(T));                         \
        for (int i = 0; i < q->count; i++) larger[i] = q->slots[(q->head + i) % q->count]; \
        free(q->slots);                                                             \
        *q = (Name){larger, q->count * 2 + 4, 0, q->count};                         \
    }                                                                               \
    static void Name##_add(Name *q, T item) {                                       \
        if (q->count == q->cap) Name##_grow(q);                                     \
        q->slots[(q->head + q->count++) % q->cap] = item;                           \
    }                                                                               \
    static T Name##_take(Name *q) {                                                 \
        T item = q->slots[q->head];                                                 \
        q->head = (q->head + 1) % q->cap;                                           \
        q->count--;                                                                 \
        return item;                                                                \
    }

typedef struct { int id, left; } Job;
QUEUE(Cells, int)
QUEUE(Samples, double)
QUEUE(Jobs, Job)

static long flood_fill(int side) {
    int *depth = malloc(side * side * sizeof(int));
    for (int i = 0; i < side * side; i++) {
        int border = i < side || i >= side * (side - 1) || i % side == 0;
        depth[i] = border || below(5) == 0 ? -1 : 0;
    }
    int steps[] = {1, -1, side, -side}, start = side * side / 2 + side / 2;
    Cells queue = {0};
    long total = 0;
    depth[start] = 1;
    Cells_add(&queue, start);
    while (queue.count > 0) {
        int cell = Cells_take(&queue);
        total += depth[cell];
        for (int s = 0; s < 4; s++) {
            if (depth[cell + steps[s]] == 0) {
                depth[cell + steps[s]] = depth[cell] + 1;
                Cells_add(&queue, cell + steps[s]);
            }
        }
    }
    free(queue.slots);
    free(depth);
    return total;
}

static int count_peaks(int samples) {
    Samples window = {0};
    double sum = 0;
    int peaks = 0;
    for (int i = 0; i < samples; i++) {
        double sample = below(1000) * 0.125;
        Samples_add(&window, sample);
        sum += sample;
        if (window.count > 50) sum -= Samples_take(&window);
        if (sample > 1.5 * sum / window.count) peaks++;
    }
    free(window.slots);
    return peaks;
}

static int schedule(int jobs) {
    Jobs ready = {0};
    for (int id = 0; id < jobs; id++) Jobs_add(&ready, (Job){id, 1 + below(100)});
    int order = 0;
    while (ready.count > 0) {
        Job job = Jobs_take(&ready);
        job.left -= 3;
        if (job.left > 0) Jobs_add(&ready, job);
        else order = (order * 31 + job.id) % 1000003;
    }
    free(ready.slots);
    return order;
}

int main(int argc, char **argv) {
    long depths = 0, peaks = 0, orders = 0;
    for (int round = atoi(argv[1]); round > 0; round--) {
        depths += flood_fill(100);
        peaks += count_peaks(10000);
        orders += schedule(600);
    }
    printf("%ld\n%ld\n%ld\n", depths, peaks, orders);
}

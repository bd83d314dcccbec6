#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static unsigned seed = 42;

static int below(int n) {
    seed = (seed * 1664525u + 1013904223u) & 0x7fffffffu;
    return (int)(seed >> 8) % n;
}

static int min(int a, int b) { return a < b ? a : b; }

static char *random_word(void) {
    int length = 4 + below(9);
    char *word = calloc(length + 1, 1);
    for (int i = 0; i < length; i++) word[i] = "etaoinshrdlu"[below(12)];
    return word;
}

static int distance(const char *a, const char *b) {
    int width = strlen(b), row[width + 1];
    for (int j = 0; j <= width; j++) row[j] = j;
    for (int i = 0; a[i]; i++) {
        int diagonal = row[0];
        row[0] = i + 1;
        for (int j = 0; j < width; j++) {
            int replaced = diagonal + (a[i] != b[j]);
            diagonal = row[j + 1];
            row[j + 1] = min(replaced, min(diagonal, row[j]) + 1);
        }
    }
    return row[width];
}

int main(int argc, char **argv) {
    char *words[500];
    for (int i = 0; i < 500; i++) words[i] = random_word();
    int sum = 0;
    for (int round = atoi(argv[1]); round > 0; round--) {
        char *query = random_word();
        int best = 0, least = 1000;
        for (int i = 0; i < 500; i++) {
            int edits = distance(query, words[i]);
            if (edits < least) best = i, least = edits;
        }
        sum = (sum * 31 + best + least) % 1000003;
        free(query);
    }
    printf("%d\n", sum);
}

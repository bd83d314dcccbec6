#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static unsigned seed = 42;

static int below(int n) {
    seed = (seed * 1664525u + 1013904223u) & 0x7fffffffu;
    return (int)(seed >> 8) % n;
}

typedef struct {
    enum { EMPTY, INTEGER, FLOAT, STRING, BOOL, LINK } kind;
    union { int integer; double real; const char *text; };
} Cell;

enum { CELLS = 10000 };
static const char *words[] = {"n/a", "total", "pending", "see the note"};

static Cell random_cell(int index) {
    int kind = below(10);
    if (kind < 4) return (Cell){INTEGER, .integer = below(1000)};
    if (kind < 6) return (Cell){FLOAT, .real = below(1000) * 0.25};
    if (kind == 6) return (Cell){STRING, .text = words[below(4)]};
    if (kind == 7) return (Cell){BOOL, .integer = below(2) == 0};
    if (kind == 8 && index > 0) return (Cell){LINK, .integer = below(index)};
    return (Cell){EMPTY};
}

static double amount(const Cell *cells, const Cell *cell) {
    switch (cell->kind) {
    case INTEGER: case BOOL: return cell->integer;
    case FLOAT: return cell->real;
    case STRING: return strlen(cell->text);
    case LINK: return amount(cells, &cells[cell->integer]);
    default: return 0;
    }
}

int main(int argc, char **argv) {
    static Cell cells[CELLS];
    for (int i = 0; i < CELLS; i++) cells[i] = random_cell(i);
    double total = 0;
    long pending = 0;
    for (int pass = atoi(argv[1]); pass > 0; pass--) {
        for (int edit = 0; edit < 200; edit++) {
            int index = below(CELLS);
            cells[index] = random_cell(index);
        }
        for (int i = 0; i < CELLS; i++) {
            total += amount(cells, &cells[i]);
            if (cells[i].kind == STRING && strcmp(cells[i].text, "pending") == 0) pending++;
        }
    }
    printf("%ld\n%ld\n", (long)total, pending);
}

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv) {
    FILE *file = fopen(argv[1], "r");
    if (!file) return 1;
    char *line = NULL;
    size_t cap = 0;
    long lines = 0, characters = 0, waited = 0, length;
    while ((length = getline(&line, &cap, file)) > 0) {
        lines++;
        characters += length - (line[length - 1] == '\n');
        if (strstr(line, " ERROR ")) waited += atol(strrchr(line, '=') + 1);
    }
    printf("%ld\n%ld\n%ld\n", lines, characters, waited);
}

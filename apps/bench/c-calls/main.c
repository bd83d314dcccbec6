/* The calls of main.nyash. Build with -fno-builtin, so that each is a call. */
#include <stddef.h>
#include <stdio.h>

/* Declared here, because the headers define some of these inline. */
int abs(int), atoi(const char *), memcmp(const void *, const void *, size_t);
int strcmp(const char *, const char *);
void *malloc(size_t), free(void *);
char *strdup(const char *);
double fmax(double, double);

int main(int argument_count, char **arguments) {
    if (argument_count != 3) return 2;
    const char *name = arguments[1], *text = arguments[2], *buffer = strdup(text);
    long count = atoi(text), total = 0;
    if (strcmp(name, "abs") == 0)
        for (long i = 0; i < count; i++) total += abs(1000 - i);
    if (strcmp(name, "fmax") == 0)
        for (long i = 0; i < count; i++) total += fmax(i, 1000.0) > 2000.0;
    if (strcmp(name, "memcmp") == 0)
        for (long i = 0; i < count; i++) total += memcmp(text, buffer, 3) == 0;
    if (strcmp(name, "malloc") == 0)
        for (long i = 0; i < count; i++) free(malloc(24));
    if (strcmp(name, "atoi") == 0)
        for (long i = 0; i < count; i++) total += atoi(text);
    printf("%ld\n", total);
}

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static unsigned seed = 42;

static int below(int n) {
    seed = (seed * 1664525u + 1013904223u) & 0x7fffffffu;
    return (int)(seed >> 8) % n;
}

/* Text is UTF-8 of at most three bytes to a character. */
static const char *words[] = {"ネコ", "ねこ", "東京タワー", "naïve", "γάτα",
                              "кошка", "box", "プログラム", "言語", "café"};

static int decode(const char **at) {
    const unsigned char *p = (const unsigned char *)*at;
    if (p[0] < 0x80) return *at += 1, p[0];
    if (p[0] < 0xe0) return *at += 2, (p[0] & 31) << 6 | (p[1] & 63);
    return *at += 3, (p[0] & 15) << 12 | (p[1] & 63) << 6 | (p[2] & 63);
}

static int characters(const char *from, const char *to) {
    int count = 0;
    for (; from < to; from++) count += (*from & 0xc0) != 0x80;
    return count;
}

static char *paragraph(void) {
    char *text = malloc(2000 * 18 + 1), *end = text;
    for (int i = 0; i < 2000; i++) {
        end = stpcpy(end, words[below(10)]);
        end = stpcpy(end, below(8) == 0 ? "。" : " ");
    }
    return text;
}

static char *to_hiragana(const char *text) {
    char *out = malloc(strlen(text) + 1), *end = out;
    while (*text) {
        const char *start = text;
        int code = decode(&text);
        if (code >= 0x30a1 && code <= 0x30f6) {
            code -= 0x60;
            *end++ = 0xe0 | code >> 12, *end++ = 0x80 | (code >> 6 & 63), *end++ = 0x80 | (code & 63);
        } else {
            while (start < text) *end++ = *start++;
        }
    }
    *end = 0;
    return out;
}

static char **wrap(const char *text, int columns, int *count) {
    char **lines = malloc((2 * strlen(text) / columns + 1) * sizeof *lines);
    const char *start = text;
    for (int width = *count = 0; *text;) {
        int code = decode(&text);
        width += code >= 0x3000 ? 2 : 1;
        if (width >= columns && (code == ' ' || code == 0x3002)) {
            lines[(*count)++] = strndup(start, text - start);
            start = text, width = 0;
        }
    }
    lines[(*count)++] = strdup(start);
    return lines;
}

int main(int argc, char **argv) {
    int line_count = 0, sum = 0, count;
    for (int round = atoi(argv[1]); round > 0; round--) {
        char *text = paragraph(), *plain = to_hiragana(text), **lines = wrap(plain, 60, &count);
        for (int i = 0; i < count; i++) {
            char *line = lines[i], *found = strstr(line, "ねこ");
            int position = found ? characters(line, found) : -1;
            line_count++;
            sum = (sum * 31 + characters(line, line + strlen(line)) + position) % 1000003;
            free(line);
        }
        free(lines), free(plain), free(text);
    }
    printf("%d\n%d\n", line_count, sum);
}

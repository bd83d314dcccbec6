/* Functions that expose mistakes in the calling convention. */
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Declared with narrower results, which leaves other bits in the result register. */
int64_t identity(int64_t value) { return value; }

bool negate(bool value) { return !value; }

float halve(float value) { return value / 2; }

/* Has more integers and more floats than there are registers. */
const char *format_arguments(int8_t p0, float p1, uint16_t p2, double p3, int64_t p4, double p5,
    int32_t p6, float p7, uint8_t p8, double p9, int8_t p10, float p11, uint16_t p12, double p13,
    int64_t p14, double p15, int32_t p16, float p17, uint8_t p18, double p19, bool p20,
    const char *p21, const char *p22, float p23) {
    static char text[256];
    snprintf(text, sizeof text,
             "%d %g %d %g %ld %g %d %g %d %g %d %g %d %g %ld %g %d %g %d %g %d %s %.2s %g",
             p0, p1, p2, p3, p4, p5, p6, p7, p8, p9, p10, p11, p12, p13, p14, p15, p16, p17, p18,
             p19, p20, p21, p22, p23);
    return text;
}

/* Returns the sum of `count` integers, each multiplied by its position. */
int64_t sum_weighted(int count, ...) {
    va_list arguments;
    va_start(arguments, count);
    int64_t total = 0;
    for (int position = 1; position <= count; position++) total += position * va_arg(arguments, int64_t);
    va_end(arguments);
    return total;
}

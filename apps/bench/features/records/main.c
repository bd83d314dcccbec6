#include <stdio.h>
#include <stdlib.h>

static unsigned seed = 42;

static int below(int n) {
    seed = (seed * 1664525u + 1013904223u) & 0x7fffffffu;
    return (int)(seed >> 8) % n;
}

typedef struct { int x, y; } Point;
typedef struct { Point position, velocity; int bounces; } Ball;

static Ball moved(Ball ball) {
    Point v = ball.velocity, next = {ball.position.x + v.x, ball.position.y + v.y};
    if (next.x < 0 || next.x >= 200) return (Ball){ball.position, {-v.x, v.y}, ball.bounces + 1};
    if (next.y < 0 || next.y >= 200) return (Ball){ball.position, {v.x, -v.y}, ball.bounces + 1};
    return (Ball){next, v, ball.bounces};
}

int main(int argc, char **argv) {
    static Ball balls[1000];
    for (int i = 0; i < 1000; i++) {
        balls[i].position.x = below(200), balls[i].position.y = below(200);
        balls[i].velocity.x = 1 + below(5), balls[i].velocity.y = 1 + below(5);
    }
    long meetings = 0, bounces = 0;
    for (int step = atoi(argv[1]); step > 0; step--) {
        Point target = balls[0].position;
        for (int i = 0; i < 1000; i++) {
            Ball ball = balls[i] = moved(balls[i]);
            if (ball.position.x == target.x && ball.position.y == target.y) meetings++;
        }
    }
    for (int i = 0; i < 1000; i++) bounces += balls[i].bounces;
    printf("%ld\n%ld\n", meetings, bounces);
}

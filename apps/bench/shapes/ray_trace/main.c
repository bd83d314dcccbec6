#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct { double x, y, z; } Vec;
typedef struct { Vec origin, direction; } Ray;
typedef struct { Vec centre; double radius; Vec colour; } Sphere;
typedef struct { const Sphere *sphere; double distance; } Hit;
typedef struct { Sphere spheres[16]; int count; Vec light; } Scene;

static Vec plus(Vec a, Vec b) { return (Vec){a.x + b.x, a.y + b.y, a.z + b.z}; }
static Vec minus(Vec a, Vec b) { return (Vec){a.x - b.x, a.y - b.y, a.z - b.z}; }
static Vec times(Vec a, double k) { return (Vec){a.x * k, a.y * k, a.z * k}; }
static double dot(Vec a, Vec b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
static Vec unit(Vec a) { return times(a, 1.0 / sqrt(dot(a, a))); }

static double distance_along(const Sphere *sphere, Ray ray) {
    Vec offset = minus(sphere->centre, ray.origin);
    double along = dot(offset, ray.direction);
    double square = along * along - dot(offset, offset) + sphere->radius * sphere->radius;
    return square < 0 ? -1 : along - sqrt(square);
}

static Hit nearest(const Scene *scene, Ray ray) {
    Hit best = {NULL, 0};
    for (int i = 0; i < scene->count; i++) {
        double distance = distance_along(&scene->spheres[i], ray);
        if (distance > 0.001 && (!best.sphere || distance < best.distance))
            best = (Hit){&scene->spheres[i], distance};
    }
    return best;
}

static Vec trace(const Scene *scene, Ray ray, int depth) {
    Hit hit = nearest(scene, ray);
    if (!hit.sphere) return (Vec){0.2, 0.3, 0.5};
    Vec point = plus(ray.origin, times(ray.direction, hit.distance));
    Vec normal = unit(minus(point, hit.sphere->centre));
    double shade = dot(normal, scene->light);
    if (shade < 0.1 || nearest(scene, (Ray){point, scene->light}).sphere) shade = 0.1;
    Vec colour = times(hit.sphere->colour, shade);
    if (depth == 0) return colour;
    Vec bounce = minus(ray.direction, times(normal, 2 * dot(normal, ray.direction)));
    return plus(colour, times(trace(scene, (Ray){point, bounce}, depth - 1), 0.5));
}

int main(int argc, char **argv) {
    int size = atoi(argv[1]);
    Scene scene = {{{{0, -101, 5}, 100, {0.8, 0.8, 0.8}}}, 1, unit((Vec){1, 2, -1.5})};
    for (int i = 0; i < 8; i++) {
        Vec centre = {i * 0.9 - 3, i % 3 * 0.8 - 0.4, 5 + i % 2};
        scene.spheres[scene.count++] = (Sphere){centre, 0.6, {i * 0.125, 0.5, 1 - i * 0.125}};
    }
    long total = 0;
    for (int y = 0; y < size; y++) {
        for (int x = 0; x < size; x++) {
            Vec direction = unit((Vec){(x + 0.5) / size - 0.5, 0.5 - (y + 0.5) / size, 1});
            Vec colour = trace(&scene, (Ray){{0, 0, 0}, direction}, 3);
            total += (long)((colour.x + colour.y + colour.z) * 255);
        }
    }
    printf("%ld\n", total);
}
